// What `compile` takes, in TensorFlow.js's words.

import type { CompileRequest } from "./calls.js";

/** TensorFlow.js's own optimizers have these too. */
export interface Optimizer {
  getClassName(): string;
  getConfig(): object;
}

/** A name, or Keras's JSON. */
export type Choice = string | { class_name: string; config?: object };

export interface CompileArgs {
  optimizer?: Choice | Optimizer;
  loss?: Choice | Choice[] | Record<string, Choice>;
  metrics?: Choice | Choice[] | Record<string, Choice | Choice[]>;
  /** Patterns, with * and ?, of the layers that training is to leave alone. */
  freeze?: string[];
  /** Gives the model a new last layer with this many units. */
  classes?: number;
}

const EPSILON = 1e-7;

function optimizer(name: string, config: object): Optimizer {
  return { getClassName: () => name, getConfig: () => config };
}

/** TensorFlow.js's optimizers, with its defaults. */
export const train = {
  sgd: (learningRate: number) => optimizer("SGD", { learningRate }),
  momentum: (learningRate: number, momentum: number, useNesterov = false) =>
    optimizer("Momentum", { learningRate, momentum, useNesterov }),
  adagrad: (learningRate: number, initialAccumulatorValue = 0.1) =>
    optimizer("Adagrad", { learningRate, initialAccumulatorValue }),
  adadelta: (learningRate = 0.001, rho = 0.95, epsilon = EPSILON) =>
    optimizer("Adadelta", { learningRate, rho, epsilon }),
  adam: (learningRate = 0.001, beta1 = 0.9, beta2 = 0.999, epsilon = EPSILON) =>
    optimizer("Adam", { learningRate, beta1, beta2, epsilon }),
  adamax: (learningRate = 0.002, beta1 = 0.9, beta2 = 0.999, epsilon = EPSILON, decay = 0) =>
    optimizer("Adamax", { learningRate, beta1, beta2, epsilon, decay }),
  rmsprop: (learningRate: number, decay = 0.9, momentum = 0, epsilon = EPSILON, centered = false) =>
    optimizer("RMSProp", { learningRate, decay, momentum, epsilon, centered }),
};

// What the names mean in TensorFlow.js, whose rates are not all Keras's.
const BY_NAME = new Map([
  ["sgd", train.sgd(0.01)],
  ["adagrad", train.adagrad(0.01)],
  ["adadelta", train.adadelta(1)],
  ["adam", train.adam()],
  ["adamax", train.adamax()],
  ["rmsprop", train.rmsprop(0.001)],
]);

function spellOptimizer(given: CompileArgs["optimizer"]): Choice | undefined {
  const chosen = typeof given === "string" ? (BY_NAME.get(given.toLowerCase()) ?? given) : given;
  if (typeof chosen !== "object" || !("getClassName" in chosen)) return chosen;
  return { class_name: chosen.getClassName(), config: chosen.getConfig() };
}

function spellChoices(choices: unknown, renamed: (name: string) => string): unknown {
  if (typeof choices === "function") {
    throw new TypeError("a loss or a metric has to be a name, since Trueshape runs no JavaScript");
  }
  if (typeof choices === "string") return renamed(choices);
  if (Array.isArray(choices)) return choices.map((one) => spellChoices(one, renamed));
  if (!(choices instanceof Object) || "class_name" in choices) return choices;
  const entries = Object.entries(choices).map(([key, one]) => [key, spellChoices(one, renamed)]);
  return Object.fromEntries(entries);
}

// The engine takes a name, or else JSON as text.
function asText(choice: unknown): string {
  if (choice === undefined || choice === null) return "";
  return typeof choice === "string" ? choice : JSON.stringify(choice);
}

export function objectiveOf(args: CompileArgs): CompileRequest {
  // TensorFlow.js reports accuracy as `acc`.
  const metricName = (name: string) => (name === "accuracy" ? "acc" : name);
  return {
    optimizer: asText(spellOptimizer(args.optimizer)),
    loss: asText(spellChoices(args.loss, (name) => name)),
    metrics: [args.metrics ?? []].flat().map((one) => asText(spellChoices(one, metricName))),
    frozen: args.freeze,
    classes: args.classes,
  };
}
