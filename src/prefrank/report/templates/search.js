"use strict";

// Unicode takes these letters for letters of their own, and not for a plain one with a mark.
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ŧ: "t", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th", ς: "σ" };
const BETWEEN_SIDES = ["v", "vs", "versus", "against", "and"];

// The words of a name or a query, without case, accents, apostrophes or punctuation.
function wordsOf(text) {
  const plain = text.replace(/['‘’‚ʻʼʹ′`´]/g, "").normalize("NFKD").replace(/[\p{M}\p{Cf}]/gu, "").toLowerCase();
  const spelt = plain.replace(/[^\0-~]/gu, (letter) => PLAIN_LETTERS[letter] ?? letter);
  const words = spelt.split(/[\s\p{Pd},;:.()"“”„/_]+/u).filter(Boolean);
  return words.length ? words : spelt.split(/\s+/).filter(Boolean);
}

// 2 if the words are the whole name, 1 if the name holds them all, and else 0.
function fit(words, name) {
  return words.join(" ") === name ? 2 : Number(words.every((word) => name.includes(word)));
}

// The ways to read a query as two sides: cut between any two words, or at a word such as "vs".
function readings(words) {
  return words.flatMap((word, at) => [
    [words.slice(0, at), words.slice(at)],
    ...(BETWEEN_SIDES.includes(word) ? [[words.slice(0, at), words.slice(at + 1)]] : []),
  ]);
}

// The rows whose one name, or pair of names, answers a query. Whole names come before parts of names.
function matching(rows, query) {
  const words = wordsOf(query);
  if (!words.length) return rows;
  const sides = readings(words);
  const ofPair = (a, b) => Math.max(...sides.map(([left, right]) => fit(left, a) * fit(right, b)));
  const grade = ({ names: [a, b] }) => (b === undefined ? fit(words, a) : Math.max(ofPair(a, b), ofPair(b, a)));
  const found = rows.map((row) => [grade(row), row]).filter(([points]) => points > 0);
  const exactPairs = found.filter(([points]) => points === 4);
  return (exactPairs.length ? exactPairs : found).sort((x, y) => y[0] - x[0]).map(([, row]) => row);
}
