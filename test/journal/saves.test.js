import { closeSync, existsSync, openSync, readdirSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startWithRoot } from '../helpers/hazards.js'
import { seededRandom } from '../helpers/random.js'
import { SAVES, saveDuring, timedWrite, WRITES, withManyFiles } from '../helpers/saving.js'
import { until } from '../helpers/wait.js'

const { create, client, call, text } = await startWithRoot(t)
const random = seededRandom(3)
const world = withManyFiles(create, 100)

for (const [name, write] of Object.entries(WRITES)) {
  t.test(`no save is lost during a ${name}`, async (t) => {
    const { result, ms } = await timedWrite(client, world, write)
    t.notOk(result.isError, result.text)
    for (const [way, save] of Object.entries(SAVES)) {
      for (const count of [1, 6]) {
        const { lost, strays } = await saveDuring(client, world, write, { save, count, ms, random })
        t.strictSame({ lost, strays }, { lost: [], strays: [] }, way)
      }
    }
  })
}

t.test(
  'a save through a file that was opened before the write is kept',
  { skip: process.platform !== 'linux' },
  async (t) => {
    const { repo } = withManyFiles(create, 1)
    const fd = openSync(join(repo.path, 'files/0.txt'), 'a')
    const aside = join(repo.path, '.git/mcp-gateway/aside')
    const switching = call(repo, 'git_checkout', { branch_name: 'side' })
    await until(() => existsSync(aside) && readdirSync(aside).length > 0)
    writeSync(fd, 'typed\n')
    closeSync(fd)
    await switching
    t.equal(repo.read('files/0.txt'), 'base files/0.txt\ntyped\n')
  },
)

t.test('an edit that only its time could give away still shows after a write', async (t) => {
  const { repo } = withManyFiles(create, 1)
  repo.git('config', 'core.trustCtime', 'false')
  repo.commit('Notes', { notes: 'one\n' })
  repo.write({ notes: 'two\n' })
  await until(() => Date.now() % 1000 < 100)
  await text(repo, 'git_merge', { revision: 'side' })
  t.equal(repo.git('status', '--short'), ' M notes')
})

t.test("git's plumbing finds the files of a write unchanged, and no entry marked", async (t) => {
  const { repo } = withManyFiles(create, 3)
  repo.git('update-index', '--index-version=4')
  await text(repo, 'git_rebase', { onto: 'side' })
  t.equal(repo.git('diff-files', '--name-only'), '')
  t.notMatch(repo.git('ls-files', '-v'), /^[^H]/m)
  t.equal(repo.read('.git/index').charCodeAt(7), 4)
})
