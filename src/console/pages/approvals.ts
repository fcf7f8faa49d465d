import type { FastifyInstance } from 'fastify'
import type { Desk } from '../../oversight/desk.js'
import { fieldOf, pageOf, requiredField, visitorOf } from '../forms.js'
import { to } from '../links.js'
import { render } from '../render.js'

const PAST_A_PAGE = 25
const section = 'approvals'

type One = { Params: { id: string } }

export function serveApprovals(pages: FastifyInstance, desk: Desk): void {
  pages.get('/approvals', async (request, reply) => {
    const page = pageOf(request)
    const view = await desk.ask(visitorOf(request), 'approvals', { max_past: page * PAST_A_PAGE })
    const past = view.past.slice((page - 1) * PAST_A_PAGE)
    const paging = { page, pages: Math.ceil(view.past_count / PAST_A_PAGE) }
    return render(reply, 'approvals', { title: 'Approvals', section, ...view, past, paging })
  })

  pages.get<One>('/approvals/:id', async (request, reply) => {
    const [visitor, { id }, commit] = [visitorOf(request), request.params, fieldOf(request, 'commit')]
    const page = pageOf(request)
    const view = await desk.showApproval(visitor, id, { page, commit })
    const { summary, principal } = view.approval
    return render(reply, 'approval', {
      title: summary.charAt(0).toUpperCase() + summary.slice(1),
      section,
      ...view,
      page,
      chosen: commit,
      isOwn: principal === request.principal.name,
    })
  })

  pages.get<One>('/approvals/:id/file', async (request, reply) => {
    const { path, bytes } = await desk.download(visitorOf(request), request.params.id, requiredField(request, 'blob'))
    const name = path.replace(/^.*\//s, '').replace(/[^\w.-]/g, '_')
    return reply
      .type('application/octet-stream')
      .header('content-disposition', `attachment; filename="${name}"`)
      .send(bytes)
  })

  pages.post<One>('/approvals/:id/approve', async (request, reply) => {
    const { id } = await desk.approve(visitorOf(request), request.params.id, requiredField(request, 'binding'))
    return reply.redirect(to(`/approvals/${id}`), 303)
  })

  pages.post<One>('/approvals/:id/reject', async (request, reply) => {
    const reason = fieldOf(request, 'reason')?.replaceAll('\r\n', '\n') ?? ''
    const { id } = await desk.reject(visitorOf(request), request.params.id, reason)
    return reply.redirect(to(`/approvals/${id}`), 303)
  })
}
