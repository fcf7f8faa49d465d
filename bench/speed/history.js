import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { cleanEnvironment, tempFolder } from '../../test/helpers/repository.js'
import { cpuOf } from '../harness/processes.js'
import { median, rounded, timed, verdict } from './measure.js'
import { gatewayServer, startOverStdio } from './servers.js'

const ROUNDS = 3
const GRAPH_PATIENCE_SECONDS = 600
const FOOTER = /(?:\n\[the line above continues\]\n)?\[truncated: call again with cursor="(.*)"\]$/

const idsIn = (text) => text.match(/\b[0-9a-f]{40}\b/g) ?? []

async function plainGit(repo, ...args) {
  const options = { cwd: repo.path, env: cleanEnvironment(), maxBuffer: 2 ** 29 }
  return (await promisify(execFile)('git', ['-c', 'core.commitGraph=false', ...args], options)).stdout
}

/** Time and CPU of an action, which is done by the process `pid` and its children. */
async function measured(pid, action) {
  const before = cpuOf(pid)
  const outcome = await timed(action)
  // A git that was ended early counts only once it is collected.
  await sleep(100)
  return { ...outcome, cpu: cpuOf(pid) - before }
}

async function withServers(repo, descriptions, use) {
  const servers = []
  try {
    for (const description of descriptions) servers.push(await startOverStdio(description, repo))
    for (const server of servers) await server.ask('branch')
    return await use(...servers)
  } finally {
    for (const server of servers) await server.stop()
  }
}

/** Each round asks about another file, folder or commit, so that no kept page can serve it. */
function historyWorks(repo) {
  const listed = (...options) => repo.git('ls-tree', '--name-only', ...options, 'HEAD').split('\n')
  const spread = (list, round) => list[Math.floor((list.length * (round + 1)) / (ROUNDS + 1))]
  const isLongText = (path) =>
    /\.(c|js|ts|py|go|rs|txt)$/.test(path) && repo.git('show', `HEAD:${path}`).split('\n').length > 40
  const all = listed('-r')
  const files = Array.from({ length: ROUNDS }, (_, round) =>
    all.slice(all.indexOf(spread(all, round))).find(isLongText),
  )
  const [folders, commits] = [listed('-r', '-d'), repo.git('rev-list', '--first-parent', 'HEAD').split('\n')]
  const history = (answer) => JSON.parse(answer).history.map(({ commit }) => commit)
  return {
    'line_history of 30 lines': (round, path = files[round]) => ({
      call: ['line_history', { path, start_line: 11, end_line: 40 }],
      git: [
        ['blame', '-L11,40', 'HEAD', '--', path],
        ['log', '-20', '-s', '--format=%H', `-L11,40:${path}`],
      ],
      read: history,
    }),
    'line_history of a file': (round, path = files[round]) => ({
      call: ['line_history', { path }],
      git: [
        ['blame', 'HEAD', '--', path],
        ['log', '-20', '--format=%H', '--follow', '--', path],
      ],
      read: history,
    }),
    'git_log of a file': (round) => ({
      call: ['git_log', { paths: [files[round]] }],
      git: [['log', '-10', '--format=%H', '--follow', '--', files[round]]],
      read: idsIn,
    }),
    'git_log of a folder': (round) => ({
      call: ['git_log', { paths: [spread(folders, round)] }],
      git: [['log', '-10', '--format=%H', '--', spread(folders, round)]],
      read: idsIn,
    }),
    'git_branch with contains': (round) => ({
      call: ['git_branch', { branch_type: 'local', contains: spread(commits, round) }],
      git: [['branch', '--contains', spread(commits, round)]],
      read: (answer) => answer.split('\n'),
    }),
  }
}

async function waitForGraph(gateway, repo, cache) {
  await gateway.call('git_branch', { repo_path: repo.path, branch_type: 'local', contains: 'HEAD' })
  const root = join(cache, 'commit-index')
  const isWritten = () =>
    existsSync(root) && readdirSync(root).some((name) => existsSync(join(root, name, 'info/commit-graph')))
  for (let second = 0; !isWritten(); second++) {
    assert.ok(second < GRAPH_PATIENCE_SECONDS, 'No commit-graph was written. It takes 1,000 commits or more.')
    await sleep(1000)
  }
  await sleep(1000)
}

export function compareHistory(repo, released) {
  const cache = tempFolder()
  const flags = ['--cache-dir', cache, '--timeout', '600']
  const descriptions = [gatewayServer(repo, flags), ...(released ? [gatewayServer(repo, flags, released)] : [])]
  const listing = () => readdirSync(join(repo.path, '.git'), { recursive: true })
  const before = listing()
  return withServers(repo, descriptions, async (...servers) => {
    await waitForGraph(servers[0], repo, cache)
    const rows = []
    for (const [work, inRound] of Object.entries(historyWorks(repo))) {
      const totals = Object.fromEntries(
        ['git', ...servers.map(({ name }) => name)].map((name) => [name, { ms: 0, cpu: 0 }]),
      )
      const add = (name, { ms, cpu, result }) => {
        totals[name].ms += ms / ROUNDS
        totals[name].cpu += cpu / ROUNDS
        return result
      }
      for (let round = 0; round < ROUNDS; round++) {
        const {
          call: [tool, args],
          git,
          read,
        } = inRound(round)
        const runAll = () => Promise.all(git.map((command) => plainGit(repo, ...command)))
        const expected = add('git', await measured(process.pid, runAll))
          .at(-1)
          .split('\n')
          .filter(Boolean)
        // The released commit takes no paths in git_log.
        for (const { name, pid, call } of servers.filter(({ name }) => name === 'gateway' || tool !== 'git_log')) {
          const found = read(add(name, await measured(pid, () => call(tool, { repo_path: repo.path, ...args }))))
          assert.deepEqual(
            expected.filter((line) => !found.includes(line)),
            [],
            `${name} gave a wrong ${work}`,
          )
        }
      }
      const [faster, cheaper] = ['ms', 'cpu'].map((unit) => totals.git[unit] / totals.gateway[unit])
      const shown = Object.entries(totals).map(([name, { ms, cpu }]) => [
        name,
        ms ? `${rounded(ms)} (${rounded(cpu)})` : '',
      ])
      rows.push({
        work,
        ...Object.fromEntries(shown),
        'times faster': `${rounded(faster)} (${rounded(cheaper)})`,
        target: `3: ${verdict(faster >= 3)}`,
      })
    }
    assert.deepEqual(listing(), before, 'something was written into the repository')
    return rows
  })
}

/** The nearest of HEAD's first parents, in steps of a quarter, whose diff is that large; or else the oldest. */
async function farEnough(repo, megabytes) {
  const commits = repo.git('rev-list', '--first-parent', 'HEAD').split('\n')
  for (let back = 100 * megabytes; back < commits.length; back = Math.ceil(back * 1.25)) {
    if ((await plainGit(repo, 'diff', commits[back], 'HEAD')).length >= megabytes * 1e6) return commits[back]
  }
  return commits.at(-1)
}

export async function comparePages(repo, megabytes) {
  const far = await farEnough(repo, megabytes)
  const rows = []
  for (const [work, { target, staged }] of Object.entries({
    'git_diff of a range': { target: `${far}..HEAD`, staged: 'HEAD' },
    'git_diff to a clean working tree': { target: far, staged: 'HEAD' },
    'git_diff to a working tree that has it all unstaged': { target: far, staged: far },
  })) {
    repo.git('reset', '--quiet', '--refresh', staged, '--', '.')
    const git = []
    const runGit = async () => git.push(await measured(process.pid, () => plainGit(repo, 'diff', target)))
    await runGit()
    const { cpu, result: pages } = await withServers(
      repo,
      [gatewayServer(repo, ['--timeout', '600'])],
      ({ pid, call }) =>
        measured(pid, async () => {
          const texts = []
          for (let cursor, more = true; more; more = cursor !== undefined) {
            const text = await call('git_diff', { repo_path: repo.path, target, cursor })
            cursor = FOOTER.exec(text)?.[1]
            texts.push(text.replace(FOOTER, ''))
          }
          return texts
        }),
    )
    await runGit()
    await runGit()
    // Only the first name, since the second can be redacted after one such as `passwd`.
    const headers = (patch) => patch.match(/^diff --git \S+/gm)
    assert.deepEqual(headers(pages.join('')), headers(git[0].result))
    const plain = median(git.map((run) => run.cpu))
    rows.push({
      work,
      MB: rounded(git[0].result.length / 1e6),
      files: headers(git[0].result).length,
      pages: pages.length,
      'git CPU ms': plain,
      'gateway CPU ms': cpu,
      ratio: rounded(cpu / plain),
      target: `at most 5: ${verdict(cpu <= 5 * plain)}`,
    })
  }
  repo.git('reset', '--quiet', '--refresh')
  return rows
}
