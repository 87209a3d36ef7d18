// Requests to the server. Each gives its answer, or throws an error whose message can be shown.

// Without the credentials that the page's own address may have, which `fetch` refuses.
const BASE = location.origin + location.pathname;

/** What the server warned of, for each answer that came with a warning. */
export const warnings = new WeakMap();

export async function send(path, options) {
  const response = await fetch(new URL(path, BASE), options).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const failure = await response.json().catch(() => ({}));
  throw new Error(failure.error ?? `The server answered ${response.status} ${response.statusText}`);
}

export const notesOf = (response) => decodeURIComponent(response.headers.get("Reasoner-Notes") ?? "");

async function answer(response) {
  const data = await response.json();
  warnings.set(data, notesOf(response));
  return data;
}

export const get = (path, parameters = {}) => send(`${path}?${new URLSearchParams(parameters)}`).then(answer);

export function post(path, body) {
  return send(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).then(answer);
}

/** Follow the server's changes. A hidden tab lets go, since a browser allows only six connections to a server. */
export function follow(onStatus, onLoss) {
  let stream, retry;
  function connect() {
    stream?.close();
    clearTimeout(retry);
    if (document.hidden) return;
    stream = new EventSource(new URL("subscribe/status", BASE));
    stream.onmessage = (event) => onStatus(JSON.parse(event.data));
    stream.onerror = () => {
      stream.close();
      retry = setTimeout(connect, 2000);
      onLoss();
    };
  }
  document.addEventListener("visibilitychange", connect);
  connect();
}
