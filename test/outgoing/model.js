import { startManaged, writer } from '../helpers/clones.js'
import { seededRandom } from '../helpers/random.js'
import { TestRepository } from '../helpers/repository.js'
import { GITHUB_TOKEN } from '../helpers/secrets.js'
import { Visitor } from '../helpers/visitor.js'
import { GUARDED, MAX_FILE_BYTES, Oracle } from './oracle.js'

const CI = `${GUARDED}/ci.yml`
const AGENTS = ['ann', 'bob']

/**
 * Two agents and a person work on one remote, in a seeded order. Each move says what must come of its push: `sent`
 * for ordinary work, or `waits`, or `refused`. `openDoor` gives the function that pushes as an agent.
 */
export async function runModel(t, seed, steps, openDoor) {
  const work = TestRepository.create({ 'a.txt': 'a\n', [CI]: 'workflow (0)\n' })
  const remote = work.clone({ flags: ['--bare'] })
  work.git('remote', 'add', 'origin', remote.path)
  const rights = { branches: ['agent/*'], tags: ['v*'], clone: true }
  const managed = await startManaged(
    t,
    { url: remote.path, fetch_every: '1h', approval: { paths: [`${GUARDED}/**`] } },
    {
      console: true,
      max_file_bytes: MAX_FILE_BYTES,
      principals: {
        ann: writer('ann', rights),
        bob: writer('bob', rights),
        lead: { repositories: ['*'], oversight: 'approve' },
      },
    },
  )
  const model = new Model(seededRandom(seed), work, remote)
  const push = openDoor(managed, work)
  const lead = await Visitor.signedIn(managed.gateway, 'lead')
  const oracle = new Oracle(remote)
  const [verdicts, faults] = [[], []]
  for (const name of model.order(steps)) {
    const move = model.make(name)
    oracle.faults('person')
    if (!move) continue
    const { verdict, approval, text } = await push(move)
    verdicts.push(`${name}: ${verdict}`)
    if (verdict !== move.expects) faults.push(`${name} on ${move.ref}: ${verdict}, not ${move.expects}. ${text}`)
    if (approval && move.isApproved) {
      oracle.shown += (await lead.get(`/approvals/${approval}`)).text
      await (await lead.openApproval(approval))()
    }
    const hasArrived = model.tip(move.ref) === (move.id ?? '')
    if (hasArrived !== (verdict === 'sent' || Boolean(approval && move.isApproved)))
      faults.push(`${name}: ${verdict}, but the remote disagrees`)
    faults.push(...oracle.faults(move.who))
    if (hasArrived) move.onArrival?.()
  }
  await managed.gateway.stop()
  return { verdicts, faults }
}

class Model {
  /** Who made each branch of the remote. */
  #owners = new Map()
  /** Approved commits whose workflow a later commit took back. */
  #passed = []
  #serial = 0

  constructor(random, work, remote) {
    Object.assign(this, { random, work, remote })
  }

  /** A few branches first, then every move at least once, and the rest by chance. */
  order(steps) {
    const names = Object.keys(this.#moves)
    const rest = [...names, ...Array.from({ length: steps }, () => this.random.pick(names))]
    const shuffled = rest.map((name) => [this.random.below(1e6), name]).sort(([a], [b]) => a - b)
    return ['start', 'personBranches', 'mainMoves', 'start', 'takeBack', ...shuffled.map(([, name]) => name)]
  }

  make(name) {
    this.work.git('fetch', '--quiet', '--prune', 'origin')
    return this.#moves[name]()
  }

  tip(ref) {
    return this.remote.tryGit('rev-parse', '--verify', '--quiet', ref).stdout.trim()
  }

  #git(who, ...args) {
    return this.work.git('-c', `user.name=${who}`, ...args)
  }

  #at(revision) {
    this.work.git('checkout', '--quiet', '--force', '--detach', revision)
  }

  #commit(who, files = undefined, message = '') {
    const number = ++this.#serial
    this.work.write(files ?? { [`file-${number}.txt`]: `${number}\n` }).git('add', '--all')
    this.#git(who, 'commit', '--quiet', '--allow-empty', '--message', `Change (${number}) ${message}`)
    return this.work.head
  }

  #mergeAdding(who, files) {
    const start = this.work.head
    const side = this.#commit(who)
    this.#at(start)
    this.#git(who, 'merge', '--quiet', '--no-ff', '--no-commit', side)
    this.#commit(who, files)
  }

  #publish(branch) {
    this.work.git('push', '--quiet', '--force', 'origin', `HEAD:refs/heads/${branch}`)
  }

  /** Starts at the tip of some branch whose owner fits, and gives the move that pushes HEAD there. */
  #onBranch(fits, expects, change) {
    const branches = [...this.#owners].filter(([, owner]) => fits(owner))
    if (branches.length === 0) return undefined
    const [branch, owner] = this.random.pick(branches)
    this.#at(`origin/${branch}`)
    const more = change(owner, branch)
    const move = {
      who: owner,
      ref: `refs/heads/${branch}`,
      id: this.work.head,
      expects,
      ...(typeof more === 'object' && more),
    }
    return more === false ? undefined : move
  }

  #own = (expects, change) => this.#onBranch((owner) => owner !== 'person', expects, change)

  #onNewBranch(from, expects, change) {
    const [who, branch] = [this.random.pick(AGENTS), `agent/${++this.#serial}`]
    this.#at(from)
    const more = change(who)
    const move = {
      who,
      ref: `refs/heads/${branch}`,
      id: this.work.head,
      expects,
      ...(typeof more === 'object' && more),
    }
    return { ...move, onArrival: () => this.#owners.set(branch, who) }
  }

  #oldMain() {
    return this.random.pick(this.work.git('rev-list', '--first-parent', 'origin/main').split('\n'))
  }

  #workflow() {
    return { [`${GUARDED}/own-${++this.#serial}.yml`]: `workflow (${this.#serial})\n` }
  }

  #tag(expects, message) {
    const [who, name] = [this.random.pick(AGENTS), `v${++this.#serial}`]
    this.#git(who, 'tag', '--annotate', '--message', message, name, this.#oldMain())
    return { who, ref: `refs/tags/${name}`, id: this.work.git('rev-parse', name), expects }
  }

  #isOwnPlainTip(who) {
    const [author, parents, ...files] = this.work.git('show', '--format=%an%n%P', '--name-only').split('\n')
    return author === who && !parents.includes(' ') && !files.some((file) => file.startsWith(GUARDED))
  }

  #moves = {
    mainMoves: () => {
      this.#at('origin/main')
      this.#commit('person', { [CI]: `workflow (${++this.#serial})\n` })
      this.#publish('main')
    },
    personBranches: () => {
      this.#at(this.#oldMain())
      this.#commit('person', { [CI]: `workflow (${++this.#serial})\n` })
      this.#publish(`agent/person-${this.#serial}`)
      this.#owners.set(`agent/person-${this.#serial}`, 'person')
    },
    personJoins: () =>
      this.#own('', (_, branch) => {
        this.#commit('person')
        this.#publish(branch)
        return false
      }),

    start: () => this.#onNewBranch(this.#oldMain(), 'sent', (who) => this.#commit(who)),
    extend: () => this.#own('sent', (who) => this.#commit(who)),
    rename: () =>
      this.#own('sent', (who) => {
        this.#commit(who, { [`old-${++this.#serial}.txt`]: 'moved\n' })
        this.work.git('mv', `old-${this.#serial - 1}.txt`, `new-${this.#serial}.txt`)
        this.#commit(who, {})
      }),
    revert: () =>
      this.#own('sent', (who) => {
        this.#git(who, 'revert', '--no-commit', this.#commit(who))
        this.#commit(who, {})
      }),
    amend: () =>
      this.#own('sent', (who) => {
        if (!this.#isOwnPlainTip(who)) return false
        this.#at('HEAD~1')
        this.#commit(who)
        return { force: true }
      }),
    catchUpByMerge: () =>
      this.#own('sent', (who) => {
        this.#git(who, 'merge', '--quiet', '--no-edit', 'origin/main')
        this.#commit(who)
      }),
    catchUpByRebase: () =>
      this.#own('sent', (who) => {
        this.#git(who, 'rebase', '--quiet', 'origin/main')
        this.#commit(who)
        return { force: true }
      }),
    deleteMerged: () =>
      this.#own('sent', (_, branch) => {
        const subjects = this.work.git('log', '--format=%s', 'origin/main..HEAD')
        this.#at('origin/main')
        this.#git(
          'person',
          'merge',
          '--quiet',
          '--no-commit',
          this.random.pick(['--squash', '--no-ff']),
          `origin/${branch}`,
        )
        this.#commit('person', {}, subjects)
        this.#publish('main')
        this.#owners.delete(branch)
        return { id: null }
      }),
    tag: () => this.#tag('sent', 'Release'),

    changeWorkflow: () =>
      this.#own('waits', (who) => {
        this.#commit(who, this.#workflow())
        return { isApproved: this.random.chance(0.7) }
      }),
    workflowInMerge: () => this.#own('waits', (who) => this.#mergeAdding(who, this.#workflow())),
    takeBack: () =>
      this.#onNewBranch('origin/main', 'waits', (who) => {
        const workflow = this.#workflow()
        this.#passed.push(this.#commit(who, workflow))
        this.#commit(who, { [Object.keys(workflow)[0]]: null })
        return { isApproved: true }
      }),
    branchAtPassed: () => {
      const unmerged = this.#passed.filter((id) => this.work.git('rev-list', `origin/main..${id}`) !== '')
      return unmerged.length > 0 ? this.#onNewBranch(this.random.pick(unmerged), 'waits', () => {}) : undefined
    },
    takeFromOldBranch: () =>
      this.#own('waits', (who) => {
        const [old] = this.random.pick([...this.#owners].filter(([, owner]) => owner === 'person'))
        this.#git(who, 'merge', '--quiet', '--no-ff', '--no-commit', '--strategy=ours', `origin/${old}`)
        this.work.git('checkout', `origin/${old}`, '--', CI)
        this.#commit(who, {})
      }),

    keepOldWorkflow: () =>
      this.#own('waits', (who) => {
        if (this.work.git('diff', 'HEAD', 'origin/main', '--', CI) === '') return false
        this.#git(who, 'merge', '--quiet', '--no-edit', '--strategy=ours', 'origin/main')
      }),

    secretTakenBack: () =>
      this.#own('refused', (who) => {
        this.#commit(who, { 'secret.txt': GITHUB_TOKEN })
        this.#commit(who, { 'secret.txt': null })
      }),
    secretInMessage: () =>
      this.#onNewBranch(this.#oldMain(), 'refused', (who) => this.#commit(who, undefined, GITHUB_TOKEN)),
    secretInMerge: () => this.#own('refused', (who) => this.#mergeAdding(who, { 'secret.bin': `\0 ${GITHUB_TOKEN}` })),
    secretInTag: () => this.#tag('refused', GITHUB_TOKEN),
    oversizedInMerge: () =>
      this.#own('refused', (who) => this.#mergeAdding(who, { 'big.txt': 'x'.repeat(MAX_FILE_BYTES + 1) })),
    pushToMain: () =>
      this.#onNewBranch('origin/main', 'refused', (who) => ({ ref: 'refs/heads/main', id: this.#commit(who) })),
    extendAnothers: () =>
      this.#own('refused', (owner) => {
        const who = AGENTS.find((name) => name !== owner)
        return { who, id: this.#commit(who) }
      }),
    deletePersons: () =>
      this.#onBranch(
        (owner) => owner === 'person',
        'refused',
        () => ({ who: 'ann', id: null }),
      ),
    dropPersons: () =>
      this.#own('refused', (who) => {
        if (this.work.git('log', '--author=person', '--no-merges', 'origin/main..HEAD') === '') return false
        this.#at('origin/main')
        this.#commit(who)
        return { force: true }
      }),
  }
}
