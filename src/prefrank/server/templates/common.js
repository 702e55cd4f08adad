"use strict";
const token = location.pathname.split("/").pop();
const byId = (id) => document.getElementById(id);
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

// A slow double tap takes half a second. Nothing new is acted on so soon, since nobody can have seen it.
const SECONDS_TO_SEE = 0.8;

// Users' text goes in as a child node or a property, and so is not parsed as HTML.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child));
  return made;
}

// Each quoted name is kept to itself, so that right-to-left text cannot reorder the rest of a sentence.
function write(id, text) {
  if (byId(id).textContent === text) return;
  byId(id).replaceChildren(...text.split(/(".+?")(?=[\s,.:]|$)/s).map((part, at) => (at % 2 ? element("bdi", {}, part) : part)));
}

// An error has a `status` only if the site itself refused. Otherwise the request may yet have its effect.
async function send(method, path, body, seconds = 20) {
  const request = { method, headers: { Authorization: `Bearer ${token}` }, signal: AbortSignal.timeout?.(seconds * 1000) };
  // The path is relative, so that a proxy may put the site under any prefix.
  const response = await fetch(`../api/${path}`, { ...request, body: body && JSON.stringify(body) }).catch(() => null);
  if (response?.ok) return response;
  const { detail } = (await response?.json().catch(() => null)) ?? {};
  if (detail) throw Object.assign(new Error(detail), { status: response.status });
  throw new Error(response ? `The site does not answer (status ${response.status}).` : "The site does not answer.");
}

function complain(text) {
  byId("problem").hidden = !text;
  write("problem", text);
}

const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const progressOf = ({ votes, target }) => (votes <= target ? `${votes} of ${counted(target, "vote")}` : counted(votes, "vote"));
