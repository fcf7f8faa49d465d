// Starts a gateway with its console, a repository, agents' work by tools and by plain git, and a waiting approval.
// Ctrl-C removes it all.
// Usage: npm run demo -- [repository to copy instead of a generated one]
import { resolve } from 'node:path'
import { importCommits } from '../test/helpers/fast-import.js'
import { seededRandom } from '../test/helpers/random.js'
import { TestRepository, tempFolder } from '../test/helpers/repository.js'
import { startTeam } from '../test/helpers/team.js'
import { until } from '../test/helpers/wait.js'

const NAME = 'acme/api'
const WORKFLOW = '.github/workflows/nightly.yml'
const NIGHTLY = `name: Nightly
on:
  schedule:
    - cron: "0 3 * * *"
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: npm ci
      - run: npm test
`

/** Half a year of commits, most of them in a few files. */
function generateRepository() {
  const random = seededRandom(1)
  const names = ['routes', 'orders', 'billing', 'users', 'search', 'cache', 'mail', 'reports', 'tokens', 'queue']
  const moduleOf = (name) =>
    Array.from(
      { length: 40 + random.below(60) },
      (_, at) => `export const ${name}${at} = ${Number(random.chance(0.1))}\n`,
    )
  let time = Math.floor(Date.now() / 1000)
  const commits = Array.from({ length: 240 }, () => {
    const name = names[random.below(1 + random.below(names.length))]
    time -= random.below(150_000)
    return { time, files: { [`src/${name}.js`]: moduleOf(name).join('') } }
  }).reverse()
  commits[0].files['README.md'] = '# API\n\nThe service behind the shop.\n'
  return importCommits(TestRepository.create(), commits)
}

const teardowns = []
async function stop() {
  for (const teardown of teardowns.splice(0)) await teardown()
  process.exit()
}
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, stop)

// `npm run` starts in the package's folder.
const source = process.argv[2] && new TestRepository(resolve(process.env.INIT_CWD ?? '.', process.argv[2]))
const remote = (source ?? generateRepository()).clone({ flags: ['--bare'] })
const main = remote.git('symbolic-ref', '--short', 'HEAD')
const agent = (name) => ({ mode: 'remote-write', repositories: [NAME], author: { name, email: `${name}@example.com` } })
const gateway = await startTeam(
  { teardown: (step) => teardowns.push(step) },
  {
    console: true,
    mode: 'remote-write',
    repositories: { [NAME]: { url: remote.path, approval: { branches: [main], paths: ['.github/workflows/**'] } } },
    principals: {
      'build-agent': agent('build-agent'),
      'docs-agent': agent('docs-agent'),
      'sandbox-agent': { ...agent('sandbox-agent'), branches: ['agent/*'], clone: true },
      lead: { repositories: ['*'], oversight: 'admin' },
    },
  },
)

/** An agent in a new worktree of its own. */
async function beginTask(principal, branch) {
  const client = await gateway.as(principal)
  await until(async () => !(await client.call('git_status', { repo_path: NAME })).isError)
  const repo_path = /Path: (.*)/.exec(await client.text('worktree_add', { repo_path: NAME, branch }))[1]
  const write = (path, content) => client.text('write_file', { repo_path, path, content })
  return {
    write,
    async commit(message, path, content) {
      await write(path, content)
      await client.text('git_commit', { repo_path, message, paths: [path] })
    },
    push: () => client.call('git_push', { repo_path }),
  }
}

/** An agent that clones from the gateway, is refused once, and pushes. Gives the address that it used. */
function workWithPlainGit() {
  const url = `${gateway.url.replace('//', `//agent:${gateway.config.tokens['sandbox-agent']}@`)}/git/${NAME}.git`
  const sandbox = new TestRepository(tempFolder())
  const identity = ['-c', 'user.name=sandbox-agent', '-c', 'user.email=sandbox-agent@example.com']
  sandbox.git('clone', '--quiet', ...identity, url, '.')
  const retry = (token) =>
    `const token = ${token}\nexport const retry = (call) => call(token).catch(() => call(token))\n`
  sandbox.commit('Retry a failed call once', {
    'src/retry.js': retry(`'${['ghp', 'Zq8xT3mW5nK7vB2cL9dF4gH6jP1rS0uY3aEe'].join('_')}'`),
  })
  if (sandbox.tryGit('push', 'origin', 'HEAD:agent/retry').status === 0) throw new Error('A token was pushed')
  sandbox.git('reset', '--quiet', '--hard', 'HEAD^')
  sandbox.commit('Retry a failed call once\n\nThe token now comes from the environment.', {
    'src/retry.js': retry('process.env.TOKEN'),
  })
  sandbox.git('push', '--quiet', 'origin', 'HEAD:agent/retry')
  return url
}

try {
  const docs = await beginTask('docs-agent', 'agent/release-notes')
  await docs.commit(
    'Describe how to release',
    'docs/releasing.md',
    '# Releasing\n\nTag the commit, and push the tag.\n',
  )
  await docs.push()
  await docs.write('docs/releasing.md', '# Releasing\n\nRun the tests first.\nThen tag the commit, and push the tag.\n')

  const cloneUrl = workWithPlainGit()

  const build = await beginTask('build-agent', 'agent/nightly')
  await build.commit('Run the tests every night', WORKFLOW, NIGHTLY)
  const [title, ...rest] = remote.tryGit('show', 'HEAD:README.md').stdout.split('\n')
  await build.commit(
    'Mention the nightly run',
    'README.md',
    [title, '', 'The tests run every night.', ...rest].join('\n'),
  )
  const { _meta, text } = await build.push()
  if (_meta?.code !== 'approval_pending') throw new Error(`The push does not wait for approval: ${text}`)

  console.log(`Console:  ${gateway.url}/console
Token:    ${gateway.config.tokens.lead}
Commands: node dist/src/cli.js approvals list --config ${gateway.config.path}
Clone:    git clone ${cloneUrl}
Press Ctrl-C to stop.`)
} catch (error) {
  console.error(error)
  process.exitCode = 1
  await stop()
}
