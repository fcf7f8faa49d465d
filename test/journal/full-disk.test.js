import { spawnSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { existsSync, rmSync, statfsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { callConfirmed } from '../helpers/sessions.js'
import { stateOf } from '../helpers/state.js'
import { atEachStep, steppedGit } from '../helpers/stepped-git.js'

// The test runs itself again in a mount namespace, where it can have a small disk of its own.
const UNSHARE = ['--map-root-user', '--mount']
const mountSmallDisk = (path) => ['mount', '-t', 'tmpfs', '-o', 'size=8m', 'none', path]

if (process.env.HAS_OWN_MOUNTS) await fillDisks()
else if (spawnSync('unshare', [...UNSHARE, ...mountSmallDisk(tempFolder())]).status !== 0)
  t.test('a full disk', { skip: 'no mount namespace is allowed here' })
else {
  const options = { env: { ...process.env, HAS_OWN_MOUNTS: 'yes' }, stdio: 'inherit' }
  process.exit(
    spawnSync('unshare', [...UNSHARE, process.execPath, ...process.execArgv, process.argv[1]], options).status ?? 1,
  )
}

async function fillDisks() {
  const [root, git] = [tempFolder(), await steppedGit()]
  const [mount, ...args] = mountSmallDisk(root)
  spawnSync(mount, args)
  const flags = [
    '--allow-dir',
    root,
    '--mode',
    'local-write',
    '--rate-limit',
    '0',
    '--workers',
    '1',
    '--min-free-bytes',
    '0',
  ]
  const gateway = await startGateway(t, flags, { env: git.env })
  process.prependListener('exit', () => spawnSync('umount', ['--lazy', root]))
  const client = await gateway.connect()
  const files = () => Object.fromEntries(['a', 'b', 'c/d'].map((name) => [name, randomBytes(20_000).toString('hex')]))
  const repo = TestRepository.create(files(), { path: join(root, 'repo') })
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Side', files())
  repo.git('checkout', '--quiet', 'main')
  repo.commit('Main', { notes: 'notes\n' })
  const filler = join(root, 'filler')
  const fill = (spare) => {
    const { bavail, bsize } = statfsSync(root)
    writeFileSync(filler, Buffer.alloc(Math.max(0, bavail * bsize - spare)))
  }
  const call = (tool, input) => callConfirmed(client, tool, { repo_path: repo.path, ...input })

  for (const [tool, input] of [
    ['git_checkout', { branch_name: 'side' }],
    ['git_merge', { revision: 'side' }],
    ['git_rebase', { onto: 'side' }],
    ['git_cherry_pick', { commits: ['side'] }],
    ['safe_git_reset', { target: 'side', mode: '--hard' }],
  ]) {
    await t.test(`${tool} on a disk that fills at any step changes nothing, or can be undone`, async (t) => {
      const before = stateOf(repo.write({ notes: 'unsaved work\n' }))
      // With some room to spare, a file is cut off in the middle.
      for (const spare of [0, 60_000]) {
        await atEachStep(git, async (interrupt) => {
          rmSync(join(repo.path, '.git/mcp-gateway/operations'), { recursive: true, force: true })
          const { text } = await interrupt(
            () => call(tool, input),
            () => fill(spare),
          )
          t.notOk(existsSync(join(repo.path, '.git/index.lock')), text)
          rmSync(filler, { force: true })
          const undone = await call('undo_operation')
          t.strictSame(stateOf(repo), before, `${text} ${undone.text}`)
        })
      }
    })
  }
}
