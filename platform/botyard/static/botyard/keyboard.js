// Some of Unfold's controls answer only to a mouse. This gives them focus, Enter and Space.

const CONTROLS = {
  "span[x-on\\:click^='sidebar']": "Show or hide the sidebar",
  "div[x-on\\:click^='openUserLinks =']": "Account menu",
  "a[x-on\\:click^='switchTheme']": "",
  "a[x-on\\:click*='filterOpen']:not([href])": "",
};

document.addEventListener("DOMContentLoaded", () => {
  for (const [selector, label] of Object.entries(CONTROLS)) {
    for (const control of document.querySelectorAll(selector)) {
      control.tabIndex = 0;
      control.role = "button";
      if (label) control.ariaLabel = label;
      control.addEventListener("keydown", press);
    }
  }
  for (const icon of document.querySelectorAll(".material-symbols-outlined:not([role])")) {
    // An icon is a ligature, whose name would be read out before the words beside it.
    if (icon.parentElement.textContent.trim() !== icon.textContent.trim()) icon.ariaHidden = true;
  }
});

function press(event) {
  if (event.key !== "Enter" && event.key !== " ") return;
  event.preventDefault();
  const control = event.currentTarget;
  // The account menu comes before its button, where Tab would not lead.
  const menu = control.previousElementSibling;
  const opening = menu?.matches("nav") && !menu.offsetParent;
  control.click();
  if (opening) focusOnceShown(menu.querySelector("a"), control);
}

function focusOnceShown(item, opener) {
  if (document.activeElement !== opener) return;
  item.focus();
  requestAnimationFrame(() => focusOnceShown(item, opener));
}
