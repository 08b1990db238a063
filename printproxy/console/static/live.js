// Keeps the front page current. Asking every so often, unlike a held connection, survives a phone
// that sleeps or changes network, and any web server in between.
const PAUSE_MS = 500, PATIENCE_MS = 15000;
const versionOf = (page) => page.querySelector("meta[name=version]")?.content;
let version = versionOf(document);

// Cards that did not change stay in place, so that their pictures do not flicker.
function updateFeed(feed, fresh) {
  const wanted = [...fresh.children].map((node) => {
    const old = document.getElementById(node.id);
    if (!old) node.dataset.arrived = "";
    return old?.innerHTML === node.innerHTML ? old : node;
  });
  for (const node of [...feed.children]) if (!wanted.includes(node)) node.remove();
  wanted.forEach((node, n) => {
    if (feed.children[n] !== node) feed.insertBefore(node, feed.children[n] ?? null);
  });
}

function updateHealth(health, fresh) {
  if (health.querySelector("details[open]")) fresh.querySelector("details")?.setAttribute("open", "");
  if (health.innerHTML !== fresh.innerHTML) health.replaceWith(fresh);
}

async function refresh() {
  const headers = { "x-version": version };
  const answer = await fetch(location.href, { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (answer.status === 204) return;
  if (answer.status === 401) return location.reload();
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  updateHealth(document.getElementById("health"), page.getElementById("health"));
  updateFeed(document.getElementById("feed"), page.getElementById("feed"));
  version = versionOf(page);
}

async function keepRefreshing() {
  if (!document.hidden) {
    document.getElementById("lost").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepRefreshing, PAUSE_MS);
}
setTimeout(keepRefreshing, PAUSE_MS);
