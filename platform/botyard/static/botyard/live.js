// Keeps #live up to date. The socket says when to fetch the page again, and a slow timer covers
// what sends no hint. Nothing that a person is typing, has opened or has focused is disturbed.

const SLOW_MS = 5000;
const PAUSE_MS = 400;

const root = document.getElementById("live");
let wanted = false;
let fetching = false;
let preview = null;
let staying = new AbortController();

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (old.matches("canvas")) {
    redraw(old, fresh.dataset.value);
  } else if (!old.hasAttribute("data-keep")) {
    morphAttributes(old, fresh);
    morphChildren(old, fresh);
  }
}

function morphAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

function morphChildren(old, fresh) {
  const kind = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const coming = new Set([...fresh.childNodes].map(kind));
  for (const child of [...old.childNodes]) if (!coming.has(kind(child))) child.remove();
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    // Only a node with an id is worth looking ahead for.
    let match = next;
    while (child.id && match && kind(match) !== kind(child)) match = match.nextSibling;
    if (match && kind(match) === kind(child)) {
      while (next !== match) next = drop(next);
      morph(match, child);
      next = match.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
  while (next) next = drop(next);
}

function drop(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}

function redraw(canvas, value) {
  const chart = Chart.getChart(canvas);
  if (!chart || canvas.dataset.value === value) return;
  canvas.dataset.value = value;
  const { labels, datasets } = JSON.parse(value);
  chart.data.labels = labels;
  chart.data.datasets[0].data = datasets[0].data;
  chart.update("none");
}

function showPreview() {
  const box = document.getElementById("preview");
  if (!box || !preview) return;
  const stored = root.querySelector(`[data-key="${CSS.escape(preview.key)}"]`);
  const ours = box.closest("article").id === `turn-${parseInt(preview.key)}`;
  box.textContent = ours && !stored ? preview.text : "";
}

// Stay at the end of a transcript, unless the reader has scrolled away from it.
function following(change) {
  const page = document.documentElement;
  const atEnd = page.scrollHeight - scrollY - innerHeight < 80;
  change();
  showPreview();
  if (atEnd && root.querySelector("[data-follow]")) scrollTo(0, page.scrollHeight);
}

async function fetchPage() {
  const { signal } = staying;
  const options = { headers: { "X-Refresh": "1" }, redirect: "manual", signal };
  const response = await fetch(location.href, options).catch(() => null);
  if (response && [0, 403, 404].includes(response.status)) return location.reload();
  const html = response?.ok ? await response.text().catch(() => "") : "";
  if (signal.aborted) return;
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("live");
  document.getElementById("offline").hidden = Boolean(fresh);
  if (fresh) following(() => morph(root, fresh));
}

async function refresh() {
  wanted = true;
  if (fetching) return;
  fetching = true;
  try {
    while (wanted && !document.hidden) {
      wanted = false;
      const began = performance.now();
      await fetchPage();
      // However busy the fleet, a page takes no more than a small share of its node's time.
      const pause = Math.max(PAUSE_MS, 8 * (performance.now() - began));
      await new Promise((resolve) => setTimeout(resolve, Math.min(pause, SLOW_MS)));
    }
  } finally {
    fetching = false;
  }
}

function connect() {
  const socket = new WebSocket(location.origin.replace("http", "ws") + root.dataset.socket);
  socket.onopen = refresh;
  socket.onmessage = ({ data }) => {
    const news = JSON.parse(data);
    if (news.type === "preview") following(() => (preview = news));
    else refresh();
  };
  socket.onclose = () => {
    refresh();
    setTimeout(connect, SLOW_MS);
  };
}

root.addEventListener("keydown", (event) => {
  const chord = event.key === "Enter" && (event.ctrlKey || event.metaKey);
  if (chord && event.target.matches("#write textarea")) event.target.form.requestSubmit();
});
// A form may replace the sign-in cookie, and a refresh that carried the old one would end it.
document.addEventListener("submit", () => {
  staying.abort();
  setTimeout(() => (staying = new AbortController()), 2 * SLOW_MS);
});
addEventListener("load", () => {
  if (root.querySelector("[data-follow]")) scrollTo(0, document.documentElement.scrollHeight);
});
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, SLOW_MS);
connect();
