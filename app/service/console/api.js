// Calls to the service. The token lives in sessionStorage, so it goes when the tab closes.

const TOKEN = "hindgate-token";

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const signIn = (token) => sessionStorage.setItem(TOKEN, token);
export const signOut = () => sessionStorage.removeItem(TOKEN);

/** The service's messages are written to follow "error: ". */
const asSentence = (text) =>
  /^[a-z]+ /.test(text) ? text[0].toUpperCase() + text.slice(1).replace(/\w$/, "$&.") : text;

async function call(path, body) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  if (body) headers["Content-Type"] = "application/json";
  const request = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, request).catch(() => {
    throw new Error("The service does not answer. Is `hindgate serve` still running?");
  });
  if (response.ok) return response;
  const said = await response.json().catch(() => ({}));
  const error = new Error(asSentence(said.error ?? `The service answered ${response.status}.`));
  if (response.status === 401) dispatchEvent(new CustomEvent("unauthenticated", { detail: error }));
  throw Object.assign(error, { status: response.status });
}

const asking = (path, query) =>
  call(`${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))}`);

export const get = async (path, query = {}) => (await asking(path, query)).json();

export async function post(path, body) {
  const response = await call(path, body);
  return response.status === 204 ? null : response.json();
}

/** Download what a route gives. A plain link could not carry the token. */
export async function save(path, query, name) {
  const href = URL.createObjectURL(await (await asking(path, query)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The reply. Until it comes, `listeners` get the data of the events that they are named after, such as `text`. */
export async function ask(body, listeners) {
  const reader = (await call("ask/stream", body)).body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (unread + chunk.value).split("\n\n");
    unread = events.pop();
    for (const event of events) {
      const [, name, json] = event.match(/^event: (\w+)\ndata: (.*)$/);
      const data = JSON.parse(json);
      if (name === "reply") return data;
      if (name === "error") throw new Error(asSentence(data.error));
      listeners[name]?.(data);
    }
  }
  throw new Error("The connection closed before the reply came.");
}
