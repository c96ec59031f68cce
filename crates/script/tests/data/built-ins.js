// Folds the results of the built-ins that engines disagree on into a state. The server runs QuickJS's own sort,
// locale methods and `toString`, as release 4c872d6 did, so those sums in built-ins.json must never change.

const fold = (sum, value) => {
  for (const character of `${value}`) sum = (Math.imul(sum, 31) + character.codePointAt(0)) | 0;
  return sum;
};

const WORDS = ["a", "B", "b", "é", "e\u0301", "z", "ab", "", "😀", "\uffff", "İ", "i", "10", "9"];
const DATES = [
  "2020",
  "2020-02-31",
  "2020-01-02T03:04",
  "0050-01-02T03:04:05.6789-02:30",
  "1/2/2020",
  "Jan 2",
];

const { sort } = Array.prototype;
const atLoad = [[1, 2, 3, 4, 5, 6, 7, 8, 9].sort(() => -1), Math.random(), Date.now(), performance.now()];
const savedRandom = Math.random;

/** Each records the calls of its comparator, and returns them with the result. */
function sorts(random, length) {
  const numbers = () => Array.from({ length }, () => Math.floor(random() * 50));
  const by = (comparator, sorted) => {
    const calls = [];
    return [sorted((a, b) => (calls.push(a, b), comparator(a, b))), calls];
  };
  const shuffle = () => random() - 0.5;
  const inPlace = (comparator) => numbers().sort(comparator);
  const sparse = Object.assign(numbers(), { 1: undefined, length: length + 2 });
  delete sparse[0];
  const texts = [];
  return {
    shuffle: by(shuffle, inPlace),
    ties: by((a, b) => (a % 5 > b % 5 ? 1 : -1), inPlace),
    boolean: by((a, b) => a > b, inPlace),
    notNumbers: by((a, b) => [NaN, undefined, `${a - b}`, 0.001][(a + b) % 4], inPlace),
    // Partitions are so uneven that a long array is finished as a heap.
    heap: [by(() => 1, inPlace), by(() => -1, inPlace), by(() => random() - 0.02, inPlace)],
    toSorted: [by(shuffle, (it) => numbers().toSorted(it)), Object.keys(sparse.toSorted(shuffle))],
    typed: [by(shuffle, (it) => Int16Array.from(numbers()).sort(it)), Float32Array.from(numbers()).sort()],
    typedToSorted: by(shuffle, (it) => BigInt64Array.from(numbers(), BigInt).toSorted(it)),
    holes: [by(shuffle, (it) => sparse.sort(it)), Object.keys(sparse)],
    arrayLike: Object.entries(sort.call({ ...numbers(), length }, shuffle)),
    asText: [
      numbers()
        .map((n) => ({ toString: () => (texts.push(n), `${n}`) }))
        .sort(),
      texts,
    ],
  };
}

function texts(random, frame) {
  const word = () => WORDS[Math.floor(random() * WORDS.length)];
  const sizes = [1, 1 / 3, -1e4, 2 ** 60, 1e300, 1e-320];
  return {
    radix: sizes.map((size) => (random() * size).toString(2 + (frame % 35))),
    ids: Array.from({ length: 20 }, () => random().toString(36)),
    compare: (word() + word()).localeCompare(word() + word(), "sv"),
    cases: [word().toLocaleUpperCase("tr"), word().toLocaleLowerCase("tr")],
    numbers: [
      (random() * 1e6).toLocaleString("de"),
      [1e4, 12345n].toLocaleString(),
      Int32Array.of(1e6).toLocaleString(),
    ],
  };
}

function clocks(frame) {
  const date = new Date(2020, frame, 3, 4);
  date.setHours(frame);
  return {
    clock: [Date.now(), performance.now(), +new Date(), Date()],
    mathRandom: [Math.random(), savedRandom()],
    dates: [date, date.toLocaleDateString(), date.getDay(), date.getTimezoneOffset(), JSON.stringify(date)],
    parsed: DATES.map((text) => [Date.parse(text), +new Date(text)]),
  };
}

export default {
  setup: () => ({ atLoad: 0, inSetup: [Math.random(), Date.now()], sums: {} }),
  step(state, { frame, random }) {
    state.atLoad = fold(0, atLoad);
    const results = { ...sorts(random, frame % 100), ...texts(random, frame), ...clocks(frame) };
    for (const name in results) state.sums[name] = fold(state.sums[name] ?? 0, results[name]);
  },
};
