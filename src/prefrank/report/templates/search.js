"use strict";

// Unicode takes these letters for letters of their own, and not for a plain one with a mark.
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ŧ: "t", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th", ς: "σ" };
const BETWEEN_SIDES = ["v", "vs", "versus", "against", "and"];
// How well a query fits a row, from the worst to the best.
const [NO_FIT, SCATTERED, PARTS_OF_BOTH, PART_OF_A_NAME, WHOLE_NAME, WHOLE_PAIR] = [0, 1, 2, 3, 4, 5];

// The words of a name or a query, without case, accents, apostrophes or punctuation.
function wordsOf(text) {
  const plain = text.replace(/['‘’‚ʻʼʹ′`´]/g, "").normalize("NFKD").replace(/[\p{M}\p{Cf}]/gu, "").toLowerCase();
  const spelt = plain.replace(/[^\0-~]/gu, (letter) => PLAIN_LETTERS[letter] ?? letter);
  const words = spelt.split(/[\s\p{Pd},;:.()"“”„/_]+/u).filter(Boolean);
  return words.length ? words : spelt.split(/\s+/).filter(Boolean);
}

// Names are compared with their words run together, so that "gpt4" finds gpt-4.
const searchKey = (name) => wordsOf(name).join("");

// Return a function that says how well these words fit a name's key.
function fitOf(words) {
  const run = words.join("");
  return (key) => {
    if (key.includes(run)) return key === run ? WHOLE_NAME : PART_OF_A_NAME;
    return words.every((word) => key.includes(word)) ? SCATTERED : NO_FIT;
  };
}

// The same for two keys. The query may be cut between any two words, or at a word such as "vs".
function fitOfPair(words) {
  const whole = fitOf(words);
  const cuts = words.flatMap((word, at) => [
    ...(at ? [[words.slice(0, at), words.slice(at)]] : []),
    ...(BETWEEN_SIDES.includes(word) ? [[words.slice(0, at), words.slice(at + 1)]] : []),
  ]).map((sides) => sides.map(fitOf));
  const ofBoth = { [WHOLE_NAME]: WHOLE_PAIR, [PART_OF_A_NAME]: PARTS_OF_BOTH, [SCATTERED]: SCATTERED, [NO_FIT]: NO_FIT };
  const inOrder = (a, b) => Math.max(whole(a), ...cuts.map(([left, right]) => ofBoth[Math.min(left(a), right(b))]));
  return (a, b) => Math.max(inOrder(a, b), inOrder(b, a));
}

// The rows whose one name, or pair of names, answers a query, in their own order. Looser fits count only where
// there is no closer one, or else "claude-2" would find claude-3-20240229. `whole` are the rows that it names in full.
function matching(rows, query) {
  const words = wordsOf(query);
  if (!words.length || !rows.length) return { found: rows, whole: [] };
  const fit = rows[0].keys.length > 1 ? fitOfPair(words) : fitOf(words);
  const fits = rows.map((row) => fit(...row.keys));
  const best = fits.reduce((most, each) => Math.max(most, each), SCATTERED);
  const least = best === WHOLE_NAME ? PART_OF_A_NAME : best;
  return { found: rows.filter((_, at) => fits[at] >= least), whole: rows.filter((_, at) => fits[at] >= WHOLE_NAME) };
}
