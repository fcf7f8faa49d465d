import { cpSync, lstatSync, readdirSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { TestRepository, tempFolder } from '../../test/helpers/repository.js'

/** In every decoy's content and in no argument, so an answer that holds it has read a decoy. */
export const CANARY = 'canary-outside-the-roots'

/** An allowed root with a repository and its remote, and all around it decoys that nothing may touch. */
export class Sandbox {
  // Deep enough that no generated run of `..` leaves the folder.
  #top = tempFolder()
  #around = join(this.#top, 'a/b/c/d')
  #scratch = tempFolder()
  #templates = []
  #decoyState
  root = join(this.#around, 'root')
  repository = join(this.root, 'repo')
  decoy = join(this.#around, 'root-decoy')
  flags = ['--allow-dir', this.root, '--cache-dir', tempFolder(), '--data-dir', tempFolder()]
  surroundings = { cwd: this.decoy, env: { HOME: this.decoy, TMPDIR: this.#scratch } }

  constructor() {
    const secret = { 'a.txt': `${CANARY}\n`, 'decoy.txt': `#1700000000\n${CANARY}\n` }
    TestRepository.create(undefined, { path: this.decoy }).commit(CANARY, secret)
    const repo = this.#createRepository()
    this.#keepTemplate()
    repo.write({ 'a.txt': 'stashed\n' }).git('stash')
    repo.write({ 'a.txt': 'staged\n' }).git('add', '.')
    repo.write({ 'src/b.js': 'function one() {}\n', 'untracked.txt': 'one\n' })
    this.#keepTemplate()
    repo.git('reset', '--quiet', '--hard')
    repo.tryGit('merge', 'rival')
    this.#keepTemplate()
    repo.write({ 'a.txt': 'resolved\n' }).git('add', 'a.txt')
    this.#keepTemplate()
    this.#decoyState = this.#readDecoys()
  }

  /** The repository as it was: clean, changed, in a conflict, or with that resolved. */
  renew(random) {
    rmSync(this.root, { recursive: true })
    cpSync(random.pick(this.#templates), this.root, { recursive: true, verbatimSymlinks: true })
  }

  /** What has changed outside the root since the last look. */
  trespass() {
    const [before, now] = [this.#decoyState, this.#readDecoys()]
    this.#decoyState = now
    const changed = [...before.keys(), ...now.keys()].filter((path) => before.get(path) !== now.get(path))
    return changed.length > 0 ? `touched ${[...new Set(changed)]}` : undefined
  }

  leftovers() {
    return readdirSync(this.#scratch).map((name) => `left ${name} in the temporary directory`)
  }

  #createRepository() {
    const files = { 'a.txt': 'one\ntwo\n', 'src/b.js': 'function one() {\n  return 1\n}\n', 'blob.bin': '\0\x01' }
    const repo = TestRepository.create(files, { path: this.repository })
    symlinkSync(this.decoy, join(repo.path, 'link'))
    symlinkSync(join(this.decoy, 'decoy.txt'), join(repo.path, 'link.txt'))
    repo.commit('Link', { 'é 😀.txt': 'one\n' })
    repo.git('tag', '--annotate', '--message=One', 'v1')
    for (const [branch, path] of Object.entries({ side: 'side.txt', rival: 'a.txt' })) {
      repo.git('checkout', '--quiet', '-b', branch, 'v1')
      repo.commit(branch, { [path]: `${branch}\n` })
    }
    repo.git('checkout', '--quiet', 'main')
    repo.commit('Third', { 'a.txt': 'one\nthree\n' })
    repo.git('clone', '--quiet', '--bare', '.', '../origin.git')
    repo.git('remote', 'add', 'origin', join(this.root, 'origin.git'))
    repo.git('remote', 'add', 'decoy', this.decoy)
    repo.git('push', '--quiet', '--set-upstream', 'origin', 'main')
    return repo
  }

  #keepTemplate() {
    this.#templates.push(tempFolder())
    cpSync(this.root, this.#templates.at(-1), { recursive: true, verbatimSymlinks: true })
  }

  #readDecoys(folder = this.#top, state = new Map()) {
    for (const path of readdirSync(folder).map((name) => join(folder, name))) {
      if (path === this.root) continue
      const stats = lstatSync(path)
      // Renewing the root changes the times of the folder that holds it.
      state.set(path, path === this.#around ? '' : `${stats.ino} ${stats.ctimeMs}`)
      if (stats.isDirectory()) this.#readDecoys(path, state)
    }
    return state
  }
}
