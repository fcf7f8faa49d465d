import type { FastifyInstance } from 'fastify'
import type { Desk } from '../../oversight/desk.js'
import { fieldOf, pageOf, requiredField, visitorOf } from '../forms.js'
import { render } from '../render.js'
import { filtered } from './filtered.js'

const section = 'tasks'

export function serveTasks(pages: FastifyInstance, desk: Desk): void {
  pages.get('/tasks', async (request, reply) => {
    const page = pageOf(request)
    const view = await filtered(reply, desk, (filter) => desk.ask(visitorOf(request), 'tasks', { ...filter, page }))
    return render(reply, 'tasks', { title: 'Tasks', section, ...view })
  })

  pages.get('/task', async (request, reply) => {
    const [repo_path, branch] = [requiredField(request, 'repository'), requiredField(request, 'branch')]
    const [page, commit] = [pageOf(request), fieldOf(request, 'commit')]
    const view = await desk.ask(visitorOf(request), 'task', { repo_path, branch, page, commit })
    return render(reply, 'task', { title: branch, section, ...view, chosen: commit, pages: view.diff?.pages ?? 1 })
  })
}
