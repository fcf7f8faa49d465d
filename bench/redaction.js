// Counts what redaction hides in a repository's latest commits, and whether secrets planted in its text get out.
// Usage: node bench/redaction.js [--commits 2000] [--seed 1] <repository>    (it is only read)
import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { startGateway } from '../test/helpers/gateway.js'
import { TestRepository } from '../test/helpers/repository.js'
import { runAsCommand, withTeardown } from './harness/command.js'
import { plantSecrets } from './redaction/planted.js'

const LABELS = JSON.parse(readFileSync(new URL('redaction/labels.json', import.meta.url), 'utf8'))
const digestOf = (line) => createHash('sha256').update(line).digest('hex').slice(0, 12)

export function measureRedaction({ repository, commits, seed }) {
  return withTeardown(async (t) => {
    const repo = new TestRepository(resolve(repository))
    const gateway = await startGateway(t, [
      '--allow-dir',
      repo.path,
      '--rate-limit',
      '0',
      '--max-output-bytes',
      '1000000',
    ])
    const client = await gateway.connect()
    const ids = repo.git('rev-list', `--max-count=${commits}`, 'HEAD').split('\n')
    const hidden = []
    const surroundings = []
    let linesRead = 0
    for (const id of ids) {
      const answer = (await client.pages('git_show', { repo_path: repo.path, revision: id })).join('')
      linesRead += answer.split('\n').length
      surroundings.push(answer.slice(0, 4000))
      if (answer.includes('<REDACTED:')) hidden.push(...hiddenLines(repo, id, answer))
    }
    const falseAlarms = hidden.filter((line) => !LABELS.credentials.includes(digestOf(line)))
    const planted = await plantSecrets(t, surroundings, seed)
    return {
      figures: {
        Redaction: {
          commits: ids.length,
          'lines read': linesRead,
          'lines hidden': hidden.length,
          'false alarms': falseAlarms.length,
          'secrets planted': planted.secrets,
          'planted secrets read': planted.readings,
          leaks: planted.problems.length,
        },
      },
      problems: [
        ...[...new Set(falseAlarms)].map((line) => `hidden, but not labelled a credential: ${digestOf(line)} ${line}`),
        ...planted.problems,
      ],
    }
  })
}

/** The lines of git's own message and patch that the answer lacks. */
function hiddenLines(repo, id, answer) {
  const shown = new Set(answer.split('\n').map((line) => line.replace(/^Message: /, '').trim()))
  const message = repo.git('show', '--no-patch', '--format=%B', id).split('\n')
  const patch = repo.git('show', '--format=', '--diff-merges=first-parent', '--find-renames', id).split('\n')
  const isMissing = (line) => !shown.has(line.trim())
  const inHunks = patch.filter((line) => /^[-+ ]/.test(line) && !/^(---|\+\+\+) ("?[ab]\/|\/dev\/null)/.test(line))
  return [...message.filter(isMissing), ...inHunks.filter(isMissing).map((line) => line.slice(1))]
    .map((line) => line.trim())
    .filter(Boolean)
}

if (process.argv[1] === import.meta.filename) {
  await runAsCommand({ defaults: { commits: 2000, seed: 1 }, operand: 'repository' }, measureRedaction)
}
