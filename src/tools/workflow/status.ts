import { Type } from 'typebox'
import { noteUnderWay, statusOf } from '../../operations/reading/status.js'
import { defineTool } from '../define.js'
import { statusLine } from '../listings.js'
import { WorkingDir } from './shared.js'

export const status = defineTool({
  name: 'status',
  description: 'Show the branch and one short line for each changed file.',
  related: { git_status: 'Briefer than git_status.' },
  effect: 'read',
  input: Type.Object({ working_dir: WorkingDir }),
  async run(_, { repo }) {
    const { branch = '', entries } = await statusOf(repo, { presented: () => true })
    await noteUnderWay(repo)
    const heading = `Branch: ${branch}\nClean: ${entries.length === 0}\n`
    if (entries.length === 0) return heading
    const lines = entries.map((entry) => `  ${statusLine(entry)}\n`)
    return `${heading}${entries.length} changed file(s):\n${lines.join('')}`
  },
})
