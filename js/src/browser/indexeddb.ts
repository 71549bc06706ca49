// Models in the browser's IndexedDB. They are kept where and as TensorFlow.js keeps them, so either
// library opens what the other saved.

import { type IOHandler, type ModelArtifacts, type SaveResult, savedNow } from "../artifacts.js";
import { badFile } from "../report.js";

const SCHEME = "indexeddb://";
const MODELS = "models_store";
const FACTS = "model_info_store";

type Facts = SaveResult["modelArtifactsInfo"];

function settled<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => {
      resolve(request.result);
    };
    request.onerror = () => {
      reject(request.error ?? new Error("IndexedDB failed"));
    };
  });
}

/** Makes the requests in one transaction, which is written whole or not at all. */
async function transact<T>(
  mode: IDBTransactionMode,
  ask: (models: IDBObjectStore, facts: IDBObjectStore) => IDBRequest,
): Promise<T> {
  const opening = indexedDB.open("tensorflowjs", 1);
  opening.onupgradeneeded = () => {
    for (const store of [MODELS, FACTS]) {
      opening.result.createObjectStore(store, { keyPath: "modelPath" });
    }
  };
  const database = await settled(opening);
  try {
    const transaction = database.transaction([MODELS, FACTS], mode);
    const request = ask(transaction.objectStore(MODELS), transaction.objectStore(FACTS));
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => {
        reject(transaction.error ?? new Error("IndexedDB gave up the transaction"));
      };
    });
    return request.result as T;
  } finally {
    database.close();
  }
}

function absent(name: string): Error {
  return badFile(SCHEME + name, `${SCHEME}${name}: no model has been saved under that name`);
}

export function indexedDbHandler(modelPath: string): IOHandler {
  return {
    async load() {
      type Stored = { modelArtifacts: ModelArtifacts } | undefined;
      const stored = await transact<Stored>("readonly", (models) => models.get(modelPath));
      if (!stored) throw absent(modelPath);
      return stored.modelArtifacts;
    },

    async save(modelArtifacts) {
      const result = savedNow();
      await transact("readwrite", (models, facts) => {
        facts.put({ modelPath, ...result });
        return models.put({ modelPath, modelArtifacts, ...result });
      });
      return result;
    },
  };
}

/** By their `indexeddb://` locations. */
export async function listModels(): Promise<Record<string, Facts>> {
  type All = (SaveResult & { modelPath: string })[];
  const all = await transact<All>("readonly", (_, facts) => facts.getAll());
  return Object.fromEntries(all.map((one) => [SCHEME + one.modelPath, one.modelArtifactsInfo]));
}

export async function removeModel(location: string): Promise<Facts> {
  if (!location.startsWith(SCHEME)) throw new TypeError(`${location} is not in ${SCHEME}`);
  const name = location.slice(SCHEME.length);
  const removed = await transact<SaveResult | undefined>("readwrite", (models, facts) => {
    const request = facts.get(name);
    for (const store of [models, facts]) store.delete(name);
    return request;
  });
  if (!removed) throw absent(name);
  return removed.modelArtifactsInfo;
}
