"use strict";
const token = location.pathname.split("/").pop();
const byId = (id) => document.getElementById(id);

// Users' text only ever goes in as a child node or a property, and so is never parsed as HTML.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child));
  return made;
}

// The path is relative, so that a proxy may put the site under any prefix.
async function send(method, path, body, seconds = 20) {
  const request = { method, headers: { Authorization: `Bearer ${token}` }, signal: AbortSignal.timeout?.(seconds * 1000) };
  const response = await fetch(`../api/${path}`, { ...request, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("The site does not answer. Check the connection, and try again.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? `The site failed with status ${response.status}. Try again.`), { status: response.status });
}

function complain(text) {
  byId("problem").hidden = !text;
  byId("problem-text").textContent = text;
}

const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const progressOf = ({ votes, target }) => (votes <= target ? `${votes} of ${counted(target, "vote")}` : counted(votes, "vote"));
