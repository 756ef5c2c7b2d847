// This module puts the reader's questions to instrumentation.js, which runs in the page's own world.

// Asks instrumentation.js a question, and passes on the events that it answers with before this returns.
export function askInstrumentation(question, answers) {
  const entries = Object.entries(answers);
  for (const [name, answer] of entries) addEventListener(`stepscope:${name}`, answer, true);
  dispatchEvent(new CustomEvent(`stepscope:${question}`));
  for (const [name, answer] of entries) removeEventListener(`stepscope:${name}`, answer, true);
}
