// Requests to protloc. A failure is an Error whose message can be shown as it is.

const GONE = "protloc review has stopped, so this was not saved. Start it again and open the new address.";

async function request(path, options) {
  const response = await fetch(path, options).catch(() => null);
  if (!response || response.status === 403) throw new Error(GONE);
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `protloc failed (${response.status}). See its terminal.`);
}

export async function get(path, query = {}) {
  return (await request(`${path}?${new URLSearchParams(query)}`)).json();
}

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** Why an image could not be loaded; "" if it can be now. */
export function whyMissing(address) {
  return request(address).then(() => "", (error) => error.message);
}
