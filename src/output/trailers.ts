/** A commit message with the trailers whose addresses it lacks. Undefined when it lacks none. */
export function withTrailers(message: string, trailers: string[]): string | undefined {
  const text = message.trimEnd()
  const credited = (text.match(/^Co-authored-by:.*/gim) ?? []).join().toLowerCase()
  const lacking = trailers.filter((trailer) => !credited.includes(trailer.replace(/^.*</, '<').toLowerCase()))
  if (lacking.length === 0) return undefined
  const endsInTrailers = /(^|\n)[\w-]+-by: [^\n]*$/i.test(text)
  return [text, lacking.join('\n')].filter(Boolean).join(endsInTrailers ? '\n' : '\n\n')
}
