const ENTITIES = { amp: '&', lt: '<', gt: '>', quot: '"', '#39': "'" }
const unescaped = (html) => html.replace(/&(amp|lt|gt|quot|#39);/g, (_, name) => ENTITIES[name])

/** What a page says, on one line. */
export const textOf = (html) => unescaped(html.replace(/<[^>]*>/g, ' ').replace(/\s+/g, ' '))

/** A person at the console without a browser: it keeps the cookie, and sends a page's forms with their hidden fields. */
export class Visitor {
  cookie = ''

  constructor(url) {
    this.url = url
  }

  static async signedIn(gateway, name) {
    const visitor = new Visitor(gateway.url)
    const { status, text } = await visitor.signIn(gateway.config.tokens[name])
    if (status !== 303) throw new Error(`${name} cannot sign in: ${text}`)
    return visitor
  }

  async signIn(token, next = '') {
    return this.post('/sign-in', { ...(await this.form('/sign-in', '/sign-in')), token, next })
  }

  async get(path, options = {}) {
    const headers = { cookie: this.cookie, ...options.headers }
    const response = await fetch(`${this.url}/console${path}`, { redirect: 'manual', ...options, headers })
    this.cookie = response.headers.getSetCookie().at(-1)?.split(';')[0] ?? this.cookie
    return { status: response.status, headers: response.headers, text: await response.text() }
  }

  post(path, fields, headers) {
    return this.get(path, { method: 'POST', body: new URLSearchParams(fields), headers })
  }

  async read(path) {
    return textOf((await this.get(path)).text)
  }

  /** The page to which an answer redirects. */
  async follow(answer) {
    const { status, headers, text } = await answer
    if (status !== 303) throw new Error(`No redirect but ${status}: ${textOf(text)}`)
    return this.get(headers.get('location').replace('/console', ''))
  }

  /** Says yes on a page that asks first, and gives the report. */
  async confirm(page) {
    const [action] = page.split('?')
    return this.follow(this.post(action, await this.form(page, action)))
  }

  /** The hidden fields of the form on a page that posts to `action`. */
  async form(page, action) {
    const { text } = await this.get(page)
    const form = text.split('<form').find((part) => part.includes(`action="/console${action}"`))
    if (!form) throw new Error(`${page} has no form for ${action}: ${text}`)
    const fields = form.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)
    return Object.fromEntries([...fields].map(([, name, value]) => [name, unescaped(value)]))
  }

  /** Opens an approval's page, and gives the click on its button. */
  async openApproval(id) {
    const action = `/approvals/${id}/approve`
    const fields = await this.form(`/approvals/${id}`, action)
    return (changes, headers) => this.post(action, { ...fields, ...changes }, headers)
  }
}
