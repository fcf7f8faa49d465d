// How often the commit suggestion picks the type that a project's authors picked.
// Usage: node bench/commit-types.js <repository>    (one that uses Conventional Commits; it is only read)
import { resolve } from 'node:path'
import { startGateway } from '../test/helpers/gateway.js'
import { TestRepository, tempFolder } from '../test/helpers/repository.js'

const SUGGESTED_TYPES = ['feat', 'fix', 'refactor', 'docs', 'test', 'chore']
const OTHER_TYPES = ['build', 'ci', 'perf', 'style', 'revert']

if (!process.argv[2]) {
  console.error('Usage: node bench/commit-types.js <repository>')
  process.exit(2)
}
const repo = new TestRepository(tempFolder())
repo.git('clone', '--quiet', '--no-checkout', resolve(process.argv[2]), '.')
// The path leaves out commits that change nothing.
const log = repo.git('log', '--min-parents=1', '--max-parents=1', '--format=%H %P %s', '--full-history', '--', '.')
const commits = [...log.matchAll(/^(\w+) (\w+) ([a-z]+)(?:\(.*?\))?!?: /gm)]
  .map(([, id, parent, type]) => ({ id, parent, type }))
  .filter(({ type }) => SUGGESTED_TYPES.includes(type) || OTHER_TYPES.includes(type))

const gateway = await startGateway({ teardown() {} }, ['--allow-dir', repo.path, '--rate-limit', '0'])
try {
  const client = await gateway.connect()
  for (const commit of commits) {
    // The commit as it stood before it was made: staged, on top of its parent.
    repo.git('update-ref', '--no-deref', 'HEAD', commit.parent)
    repo.git('read-tree', commit.id)
    const { messages } = await client.mcp.getPrompt({
      name: 'generate_commit_message_context',
      arguments: { repo_path: repo.path },
    })
    commit.suggested = /"type": "(\w+)"/.exec(messages[0].content.text)[1]
  }
} finally {
  await gateway.stop()
}

function score(chosen, typeOf = ({ type }) => type) {
  const same = chosen.filter((commit) => commit.suggested === typeOf(commit)).length
  return { commits: chosen.length, same, share: `${Math.round((100 * same) / chosen.length)}%` }
}
const types = [...SUGGESTED_TYPES, ...OTHER_TYPES].filter((type) => commits.some((commit) => commit.type === type))
console.table({
  all: score(commits),
  'all, with build and ci as chore': score(commits, ({ type }) => (/^(build|ci)$/.test(type) ? 'chore' : type)),
  ...Object.fromEntries(types.map((type) => [type, score(commits.filter((commit) => commit.type === type))])),
})
