// Zooming and searching in a flame graph. flame.c puts this script in each one that it draws.
"use strict";
const svg = document.documentElement;
const [width, margin, padding, characterWidth, shortestLabel] = svg.dataset.layout.split(" ").map(Number);
const frames = Array.from(document.querySelectorAll("#frames > g"), (element) => {
  const [start, total, depth] = element.dataset.at.split(" ").map(Number);
  const [name, figures] = element.querySelector("title").textContent.split("\n");
  return { element, start, total, depth, name, figures, box: element.querySelector("rect") };
});
const frameOf = new Map(frames.map((frame) => [frame.element, frame]));
const detail = document.getElementById("detail");
const hint = detail.textContent + " Click to zoom in, and press Escape to zoom out.";
const search = document.createElementNS("http://www.w3.org/1999/xhtml", "input");
let view = frames[0];

// A name that is too long loses its module, then its types, and only then its end.
function shorten(name, room) {
  const qualifier = /^[^.( ]+\.(?![a-z][^.(]*$)/;
  while (Array.from(name).length > room && qualifier.test(name)) name = name.replace(qualifier, "");
  const characters = Array.from(name);
  return characters.length <= room ? name : characters.slice(0, room - 1).join("") + "…";
}

function place(frame, x, size) {
  frame.box.setAttribute("x", x);
  frame.box.setAttribute("width", size);
  frame.element.querySelector("text")?.remove();
  const room = Math.floor((size - 2 * padding) / characterWidth);
  if (room < shortestLabel) return;
  const label = document.createElementNS(svg.namespaceURI, "text");
  label.setAttribute("x", x + padding);
  label.setAttribute("y", frame.box.y.baseVal.value + frame.box.height.baseVal.value - 4);
  label.textContent = shorten(frame.name, room);
  frame.element.append(label);
}

function contains(outer, inner) {
  return outer.depth <= inner.depth && outer.start <= inner.start && inner.start < outer.start + outer.total;
}

function zoom(target) {
  view = target;
  if (!view.total) return;
  const span = width - 2 * margin;
  for (const frame of frames) {
    const inner = contains(view, frame);
    const outer = !inner && contains(frame, view);
    frame.element.classList.toggle("outer", outer);
    frame.element.classList.toggle("hidden", !inner && !outer);
    if (outer) place(frame, margin, span);
    if (inner) place(frame, margin + (span * (frame.start - view.start)) / view.total, (span * frame.total) / view.total);
  }
  highlight();
}

// The search is for plain text, since names are full of brackets and dots. A `*` stands for anything.
function fits(name, pieces) {
  let at = 0;
  return pieces.every((piece) => {
    at = name.indexOf(piece, at);
    return at >= 0 && (at += piece.length) >= 0;
  });
}

function highlight() {
  const pieces = search.value.toLowerCase().split("*");
  let matched = 0;
  let covered = 0; // frames come before those under them, so a match within a match starts before this
  for (const frame of frames.slice(1)) {
    const found = search.value !== "" && fits(frame.name.toLowerCase(), pieces);
    frame.element.classList.toggle("found", found);
    if (!found || !contains(view, frame) || frame.start < covered) continue;
    matched += frame.total;
    covered = frame.start + frame.total;
  }
  const share = ((100 * matched) / (view.total || 1)).toFixed(1);
  document.getElementById("matched").textContent = search.value ? `${share}% matched` : "";
}

const frameAt = (event) => frameOf.get(event.target.closest("g"));

svg.addEventListener("click", (event) => frameAt(event) && zoom(frameAt(event)));
svg.addEventListener("mouseover", (event) => {
  const frame = frameAt(event);
  detail.textContent = frame ? `${frame.figures}: ${frame.name}` : hint;
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    search.value = "";
    zoom(frames[0]);
  } else if (event.key === "f" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    search.focus();
  }
});
search.type = "search";
search.placeholder = "Search";
search.style.cssText = "width:100%;height:24px;box-sizing:border-box";
search.addEventListener("input", highlight);
document.getElementById("search").append(search);
detail.textContent = hint;
// On a page of its own, the picture takes the window's width, and scrolls if it is then too tall.
svg.style.cssText = `width:100%;height:${(100 * svg.viewBox.baseVal.height) / width}vw`;
