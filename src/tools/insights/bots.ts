import type { Identity } from '../../git/process/host.js'

// A whole word, or `Bot` in camel case: Talbot and Abbot are people.
const BOT_WORD = /(^|[^\p{L}])(ro)?bot($|[^\p{L}])/iu
const CAMEL_CASE_BOT = /[a-z]Bot$/
const KNOWN_BOTS =
  /^(dependabot|renovate|greenkeeper|github[- ]actions|semantic-release|pre-commit-ci|mergify|imgbot)\b/i

export function isBot({ name, email }: Identity): boolean {
  const [mailbox = ''] = email.split('@')
  return [name, mailbox].some((text) => BOT_WORD.test(text) || CAMEL_CASE_BOT.test(text) || KNOWN_BOTS.test(text))
}

/** Coding agents sign with names that people have too, so only their addresses tell. */
const AGENT_ADDRESS =
  /^(noreply@anthropic\.com|(codex|noreply)@openai\.com|(cursor)?agent@cursor\.com|openhands@all-hands\.dev|(noreply|aider)@aider\.chat|amp@ampcode\.com|copilot@github\.com|(\d+\+)?copilot@users\.noreply\.github\.com)$/i

export const isCodingAgent = ({ email }: Identity): boolean => AGENT_ADDRESS.test(email)
