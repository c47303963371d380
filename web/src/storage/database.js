// The browser's storage. docs/browser.md lists its keys, each of which is a list that starts with a game's id.

/** Version 1 had only `states`. Pages of that time open whatever version there is, so that store stays as it is. */
const DATABASE_VERSION = 2;

/** @type {Promise<IDBDatabase> | undefined} */
let connection;

/**
 * @template Result
 * @param {IDBRequest<Result>} request
 * @returns {Promise<Result>}
 */
export function answer(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function connect() {
  const opening = indexedDB.open("jitdos", DATABASE_VERSION);
  opening.onupgradeneeded = () => {
    const missing = ["states", "games"].filter((name) => !opening.result.objectStoreNames.contains(name));
    missing.forEach((name) => opening.result.createObjectStore(name));
  };
  const database = await answer(opening);
  database.onclose = database.onversionchange = () => {
    database.close();
    connection = undefined;
  };
  return database;
}

/**
 * Does all of some work or none of it, while other tabs wait. `work` must await nothing but the stores' answers.
 * @template Result
 * @param {IDBTransactionMode} mode
 * @param {(games: IDBObjectStore, oldStates: IDBObjectStore) => Result | Promise<Result>} work
 * @returns {Promise<Result>}
 */
export async function transact(mode, work) {
  const database = await (connection ??= connect()).catch((error) => {
    connection = undefined;
    throw error;
  });
  const transaction = database.transaction(["games", "states"], mode);
  let isOver = false;
  const completed = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => {
      isOver = true;
      reject(transaction.error);
    };
  });
  const worked = (async () => work(transaction.objectStore("games"), transaction.objectStore("states")))();
  try {
    return (await Promise.all([worked, completed]))[0];
  } catch (error) {
    if (!isOver && !transaction.error) transaction.abort();
    throw transaction.error ?? error;
  }
}

/**
 * The keys that start with these parts.
 * @param {...IDBValidKey} start
 */
export function keysUnder(...start) {
  // A list sorts after any string or number.
  return IDBKeyRange.bound(start, [...start, []]);
}

/**
 * The key and the value of each entry whose key starts with these parts, in order.
 * @param {IDBObjectStore} store
 * @param {...IDBValidKey} start
 * @returns {Promise<[any[], any][]>}
 */
export async function entriesUnder(store, ...start) {
  const range = keysUnder(...start);
  const [keys, values] = await Promise.all([answer(store.getAllKeys(range)), answer(store.getAll(range))]);
  return keys.map((key, index) => [/** @type {any[]} */ (key), values[index]]);
}

/**
 * Why the browser has not stored something, to follow "because".
 * @param {unknown} error
 */
export function storageTrouble(error) {
  const isFull = error instanceof DOMException && error.name === "QuotaExceededError";
  return isFull ? "the browser's storage is full" : "the browser will not store anything for this page";
}

/** @param {Uint8Array[]} pieces */
export function joined(pieces) {
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}
