const SIGNATURE = /^_Sent by `([^`]*)` through git-mcp-gateway\._$/

/** A principal's name as a signature holds it. Names that differ stay different, since rights follow from it. */
export const asSender = (principal: string): string => principal.replace(/[`%\s]/g, encodeURIComponent)

/** The host sees one account, so the text says who is behind it. An earlier signature, copied or forged, is dropped. */
export function signed(text: string, principal: string): string {
  const own = text
    .split('\n')
    .filter((line) => !SIGNATURE.test(line.trim()))
    .join('\n')
    .trimEnd()
  return `${own && `${own}\n\n`}_Sent by \`${asSender(principal)}\` through git-mcp-gateway._`
}

/** Who signed a text. A person or a bot may have added lines below, so the last signature counts. */
export function senderOf(text: string): string | undefined {
  return text
    .split('\n')
    .flatMap((line) => SIGNATURE.exec(line.trim())?.[1] ?? [])
    .at(-1)
}
