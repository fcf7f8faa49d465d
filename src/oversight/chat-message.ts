export interface Announcement {
  id: string
  repository: string
  principal: string
  /** What is asked for. It holds names that an agent chose. */
  request: string
  link: string | undefined
}

/** Discord takes 2,000 characters in all. */
const MAX_REQUEST = 1500

/** The body that a chat's hook takes. Its address tells which chat it is, by the path, so also behind a relay. */
export function chatMessage(hookUrl: string, { id, repository, principal, request, link }: Announcement): object {
  const { pathname } = new URL(hookUrl)
  const heading = `Approval ${id} waits for a person.`
  const whole = inert(`${principal} in ${repository}: ${request}`)
  const words = whole.length > MAX_REQUEST ? `${whole.slice(0, MAX_REQUEST).toWellFormed()}…` : whole
  const command = `git-mcp-gateway approvals show ${id}`
  const text = `${heading} \`${words}\`\n${link ?? command}`
  // Google Chat refuses any field that it does not know.
  if (/\/v1\/spaces\/[^/]+\/messages$/.test(pathname)) return { text }
  if (/\/api(\/v\d+)?\/webhooks\/\d+\/[^/]+\/?$/.test(pathname))
    return { content: text, allowed_mentions: { parse: [] } }
  if (/\/webhookb2\/|\/workflows\/[^/]+\/triggers\//.test(pathname))
    return teamsCard([heading, words, ...(link ? [] : [command])], link)
  // Slack and Mattermost pass over the other fields, which are for programs.
  return { text, approval_id: id, repository, principal, url: link }
}

/** In a code span, and without angle brackets, no chat makes a mention or a link of a name. */
function inert(text: string): string {
  return text
    .replace(/[`\p{Cc}]/gu, ' ')
    .replaceAll('<', '‹')
    .replaceAll('>', '›')
}

/** A card has no code spans, but it reads no Markdown in a text run. */
function teamsCard(paragraphs: string[], link: string | undefined): object {
  const content = {
    type: 'AdaptiveCard',
    version: '1.2',
    body: paragraphs.map((text) => ({ type: 'RichTextBlock', inlines: [{ type: 'TextRun', text }] })),
    actions: link ? [{ type: 'Action.OpenUrl', title: 'Review', url: link }] : [],
  }
  return { type: 'message', attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', content }] }
}
