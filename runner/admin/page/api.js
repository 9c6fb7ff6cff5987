// Asking the run. The token lasts as long as the tab.

export const setToken = (token) => sessionStorage.setItem("token", token);

export const hasToken = () => sessionStorage.getItem("token") !== null;

// ask throws the server's own words if it rejects.
export async function ask(path, query = {}, options = {}) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem("token")}` } : {};
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { ...options, headers });
  if (!response.ok) throw Object.assign(new Error((await response.text()).trim()), { status: response.status });
  return response;
}

export const wholeName = (pipeline, node) => `${pipeline.name}/${node.role}/${node.id}`;

// lines yields the whole lines of a response as they arrive.
export async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let open = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const parts = chunk.value.split("\n");
    parts[0] = open + parts[0];
    open = parts.pop();
    yield* parts;
  }
}

const longestText = 2000;

// textOf returns the key or value of a record or of a key's state. The server
// sends it as a string, since parsing JSON here would round its numbers.
export function textOf(entry, name) {
  const text = entry[name] ?? (entry[`${name}_base64`] ? `base64: ${entry[`${name}_base64`]}` : "nil");
  return text.length > longestText ? `${text.slice(0, longestText)}…` : text;
}
