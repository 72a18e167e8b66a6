// Draws a page again by changing only what differs. Elements that stay keep their focus, their
// scroll position and what has been typed into them.

// Siblings with the same key stand for each other, in their order.
const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

// Gives `parent` these children. With `resetsFields`, a form's fields take the new values too.
function redraw(parent, children, resetsFields) {
  const spare = new Map();
  for (const old of [...parent.childNodes].reverse()) {
    if (!spare.has(keyOf(old))) spare.set(keyOf(old), []);
    spare.get(keyOf(old)).push(old);
  }
  const wanted = [...children].map((fresh) => {
    const old = spare.get(keyOf(fresh))?.pop();
    if (old) update(old, fresh, resetsFields);
    return old ?? fresh;
  });
  for (const old of [...spare.values()].flat()) old.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(old, fresh, resetsFields) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  const { value } = fresh;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const attribute of fresh.attributes) {
    if (old.getAttribute(attribute.name) !== attribute.value) old.setAttribute(attribute.name, attribute.value);
  }
  redraw(old, fresh.childNodes, resetsFields);
  if (resetsFields && old.matches("input, select")) old.value = value;
}
