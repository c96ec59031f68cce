// Sorts as the server's QuickJS does, with the same calls of the comparator in the same order.
//
// The language fixes a sort's result only for a consistent comparator. With any other, such as
// `() => random() - 0.5`, the algorithm decides. QuickJS uses a quicksort with Bentley and McIlroy's
// three-way partition, and makes it stable by breaking ties on the items' first positions.

/** Runs up to this long are sorted by insertion. */
const MAX_INSERTION_RUN = 6;
/** A run that has been partitioned this often is sorted as a heap. */
const MAX_PARTITIONS = 50;

/** @typedef {(a: any, b: any) => number} Comparator */

/**
 * The indexes of `items` in sorted order. `items` is only read.
 * @param {ArrayLike<unknown>} items
 * @param {Comparator} comparator
 */
export const sortedOrder = (items, comparator) => {
  const order = Array.from({ length: items.length }, (_, index) => index);

  /** @type {(i: number, j: number) => boolean} Whether what is now at `i` belongs before what is at `j`. */
  const isBefore = (i, j) => (+comparator(items[order[i]], items[order[j]]) || order[i] - order[j]) < 0;

  /** @type {(i: number, j: number) => void} */
  const swap = (i, j) => {
    const held = order[i];
    order[i] = order[j];
    order[j] = held;
  };

  /** @type {(a: number, b: number, c: number) => number} */
  const median = (a, b, c) => {
    const isRising = isBefore(a, b);
    if (isBefore(b, c) === isRising) return b;
    return isBefore(a, c) === isRising ? c : a;
  };

  /**
   * Returns where the pivot ends up. No two items tie, so it is alone in the middle part.
   * @type {(start: number, end: number) => number}
   */
  const partition = (start, end) => {
    const quarter = (end - start) >> 2;
    swap(start, median(start + quarter, start + 2 * quarter, start + 3 * quarter));
    let low = start + 1;
    for (let high = end; ; swap(low++, high)) {
      while (low < high && !isBefore(start, low)) low++;
      do high--;
      while (low < high && isBefore(start, high));
      if (low >= high) break;
    }
    swap(start, low - 1);
    return low - 1;
  };

  /** @type {(start: number, end: number) => void} */
  const heapSort = (start, end) => {
    /** @type {(parent: number, size: number) => void} */
    const siftDown = (parent, size) => {
      for (let child; (child = 2 * parent + 1) < size; parent = child) {
        if (child + 1 < size && isBefore(start + child, start + child + 1)) child++;
        if (!isBefore(start + parent, start + child)) return;
        swap(start + parent, start + child);
      }
    };
    for (let parent = (end - start) >> 1; parent--;) siftDown(parent, end - start);
    for (let size = end - start; --size; siftDown(0, size)) swap(start, start + size);
  };

  /** @type {(start: number, end: number, partitions: number) => void} */
  const sortRun = (start, end, partitions) => {
    if (end - start <= MAX_INSERTION_RUN) {
      for (let next = start + 1; next < end; next++) {
        for (let at = next; at > start && !isBefore(at - 1, at); at--) swap(at - 1, at);
      }
    } else if (partitions === MAX_PARTITIONS) {
      heapSort(start, end);
    } else {
      const pivot = partition(start, end);
      const isUpperFirst = pivot - start > end - pivot - 1;
      if (isUpperFirst) sortRun(pivot + 1, end, partitions + 1);
      sortRun(start, pivot, partitions + 1);
      if (!isUpperFirst) sortRun(pivot + 1, end, partitions + 1);
    }
  };

  sortRun(0, order.length, 0);
  return order;
};

/**
 * `Array.prototype.sort`, which also takes anything that is like an array.
 * @param {any[]} array
 * @param {Comparator} [comparator]
 */
export const sortArray = (array, comparator) => {
  /** @type {unknown[]} */
  const items = [];
  /** @type {undefined[]} These go last, before the holes, and are never compared. */
  const undefineds = [];
  /** @type {number[]} Where each of `items` was. */
  const positions = [];
  Array.prototype.forEach.call(array, (item, position) => {
    if (item === undefined) return undefineds.push(item);
    items.push(item);
    positions.push(position);
  });
  const { length } = array;
  /** @type {string[]} */
  const texts = [];
  const text = (/** @type {number} */ index) => (texts[index] ??= `${items[index]}`);
  const order = comparator
    ? sortedOrder(items, comparator)
    : sortedOrder([...items.keys()], (a, b) => (text(a) < text(b) ? -1 : +(text(a) > text(b))));
  let next = 0;
  // QuickJS does not write an item that stays where it was, so a frozen array that is in order passes.
  for (const index of order) {
    if (positions[index] !== next) array[next] = items[index];
    next++;
  }
  for (const item of undefineds) array[next++] = item;
  while (next < length) delete array[next++];
  return array;
};

/**
 * The `sort` of typed arrays, with a comparator.
 * @param {Float64Array} array
 * @param {Comparator} comparator
 */
export const sortTypedArray = (array, comparator) => {
  array.set(sortedOrder(array, comparator).map((index) => array[index]));
  return array;
};
