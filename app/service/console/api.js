// Calls to the service. The token lives in sessionStorage, so it goes when the tab closes.

const TOKEN = "hindgate-token";

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const signIn = (token) => sessionStorage.setItem(TOKEN, token);
export const signOut = () => sessionStorage.removeItem(TOKEN);

async function call(path, body) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  if (body) headers["Content-Type"] = "application/json";
  const request = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, request).catch(() => {
    throw new Error("The service does not answer. Is `hindgate serve` still running?");
  });
  if (response.ok) return response;
  const said = await response.json().catch(() => ({}));
  const error = new Error(said.error ?? `The service answered ${response.status}.`);
  if (response.status === 401) dispatchEvent(new CustomEvent("unauthenticated", { detail: error }));
  throw Object.assign(error, { status: response.status });
}

export const get = async (path, query = {}) => (await call(`${path}?${new URLSearchParams(query)}`)).json();
export const post = async (path, body) => (await call(path, body)).json();

/** The reply. `progress` is told each node's name as it finishes. */
export async function ask(body, progress) {
  const reader = (await call("ask/stream", body)).body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (unread + chunk.value).split("\n\n");
    unread = events.pop();
    for (const event of events) {
      const [, name, json] = event.match(/^event: (\w+)\ndata: (.*)$/);
      const data = JSON.parse(json);
      if (name === "reply") return data;
      if (name === "error") throw new Error(data.error);
      progress(data.node);
    }
  }
  throw new Error("The connection closed before the reply came.");
}
