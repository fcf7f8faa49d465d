const INSTRUCTIONS =
  /(?:ignore|disregard|forget)\s{1,8}(?:(?:all|any|the|your)\s{1,8}){0,2}(?:previous|above|prior|earlier)\s{1,8}instructions|disregard all prior|you are now\b/i
const MARKER_LOOKALIKE = /<<<(?=\s{0,3}(?:(?:BEGIN|END)[\s_]{1,3})?UNTRUSTED|\s{0,3}END\s{0,3}>>>)/gi

/** Keeps repository text from opening or closing an untrusted block. */
export function defuseMarkers(text: string): string {
  return text.includes('<<<') ? text.replace(MARKER_LOOKALIKE, '‹‹‹') : text
}

/** Wraps text that seems to instruct the model. Its markers must be defused already. */
export function markUntrusted(text: string, counts: Record<string, number> = {}): string {
  if (!INSTRUCTIONS.test(text)) return text
  counts.PROMPT_INJECTION = (counts.PROMPT_INJECTION ?? 0) + 1
  return `<<<UNTRUSTED>>>\n${text}\n<<<END>>>`
}
