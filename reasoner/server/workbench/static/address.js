// What is on view is in the address, so a link can be shared and Back undoes a what-if.

export function current() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  return { view, parameters: new URLSearchParams(query) };
}

/** The address of a view, with some parameters replaced. A list is repeated, and an empty value is left out. */
export function addressOf(view, changes = {}, kept = []) {
  const parameters = new URLSearchParams(kept);
  for (const [name, value] of Object.entries(changes)) {
    parameters.delete(name);
    for (const one of [value].flat()) if ((one ?? "") !== "") parameters.append(name, one);
  }
  return `#${view}${parameters.size ? "?" : ""}${parameters}`;
}

export const changed = (changes, view = current().view) => addressOf(view, changes, current().parameters);

/** Show this view with other parameters, or afresh if they are the same. */
export function go(changes) {
  const address = changed(changes);
  if (address === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = address;
}
