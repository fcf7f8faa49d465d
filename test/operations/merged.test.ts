import t from 'tap'
import { mergedHow, mergedTips } from '../../src/operations/reading/merged.js'
import { open } from '../helpers/open-repository.js'
import { TestRepository } from '../helpers/repository.js'

t.test('a branch counts as merged only when all of its work landed', async (t) => {
  const repo = TestRepository.create({ twice: 'a\nb\nc\nd\ne\n' })
  const tips: Record<string, string> = {}
  const branch = (name: string, ...changes: Record<string, string>[]): void => {
    repo.git('checkout', '-qb', name, 'main')
    for (const [index, files] of changes.entries()) tips[name] = repo.commit(`${name} ${index}`, files)
    repo.git('checkout', '-q', 'main')
  }
  const squash = (name: string): void => {
    repo.git('merge', '--squash', name)
    repo.commit(`Squash ${name}`)
  }
  for (const name of ['merged', 'rebased', 'squashed', 'half', 'open'])
    branch(name, { [name]: '1\n' }, { [name]: '1\n2\n' })
  branch('single', { single: '1\n' })
  branch('indented', { indented: '  x\n' })
  branch('elsewhere', { twice: 'a\nnew\nb\nc\nd\ne\n' })
  branch('binary', { binary: '\0one' })
  repo.commit('Look alike', { indented: 'x\n' })
  repo.commit('The same line in another place', { twice: 'a\nb\nc\nd\nnew\ne\n' })
  repo.commit('Other bytes', { binary: '\0two' })
  repo.git('merge', '--no-edit', 'merged')
  repo.git('cherry-pick', 'rebased~', 'rebased', 'half~')
  squash('squashed')
  squash('single')
  repo.commit('Add', { again: '1\n' })
  repo.git('revert', '--no-edit', 'HEAD')
  branch('again', { again: '1\n' })
  repo.commit('Change them all again', { rebased: 'x\n', squashed: 'x\n', single: 'x\n' })

  const opened = await open(repo)
  const found = await mergedTips(opened, Object.values(tips), repo.head)
  const named = Object.entries(tips).flatMap(([name, tip]) => (found.has(tip) ? [[name, found.get(tip)]] : []))
  t.strictSame(Object.fromEntries(named), { merged: 'merge', rebased: 'rebase', squashed: 'squash', single: 'squash' })
  for (const [name, tip] of Object.entries(tips)) t.equal(await mergedHow(opened, tip, repo.head), found.get(tip), name)
})
