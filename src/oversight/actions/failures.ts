const CAUSES: [RegExp, string][] = [
  [/\[remote rejected\]/, 'The remote refused the push.'],
  [
    /authentication failed|could not read (username|password)|permission denied|error: 40[13]/i,
    "The remote did not accept the gateway's credentials. Ask the operator to check them.",
  ],
  [
    /repository .*not found|not (appear to be )?a git repository/i,
    'The remote has no repository at the configured address.',
  ],
  [/unable to access|could not read from remote|hung up|connection|resolve host/i, 'The remote could not be reached.'],
]

/** Why a push failed, in a sentence for people. What git printed is kept as `detail`. */
export function plainFailure(text: string): { problem: string; detail?: string } {
  if (!/^(git [a-z-]+|remote|not a git repository): /m.test(text)) return { problem: text }
  const cause = CAUSES.find(([pattern]) => pattern.test(text))?.[1] ?? 'Git could not send it.'
  const said = (text.match(/(?<=^remote: ).*\S/gm) ?? [])
    .slice(0, 3)
    .map((line) => line.replace(/^error: /, ''))
    .join(' ')
  const reason = said || /\[remote rejected\].*\((.+)\)/.exec(text)?.[1]
  return { problem: reason ? `${cause} It said: ${reason}` : cause, detail: text }
}
