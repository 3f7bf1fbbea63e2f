// A form that holds a .yard-busy line says so while it waits, and is not sent twice.

document.addEventListener("submit", (event) => {
  const line = event.target.querySelector(".yard-busy");
  if (line?.textContent) event.preventDefault();
  else if (line) line.textContent = line.dataset.text || "Working…";
});

// Going back can restore the page as it was left.
addEventListener("pageshow", () => {
  for (const line of document.querySelectorAll(".yard-busy")) line.textContent = "";
});
