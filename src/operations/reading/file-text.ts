import { StringDecoder } from 'node:string_decoder'
import { looksBinary } from '../../git/objects.js'

const NOT_UTF8 =
  'This file is not UTF-8. Bytes that cannot be shown appear as \ufffd, and only its ASCII text can be edited.'
const WIDE = 'This file is not UTF-8: it has several bytes for each character, so it can be neither shown nor edited.'

/** Text such as UTF-16, in which not even ASCII stands for itself. `raw` has one character for each byte. */
export function isWideText(raw: string): boolean {
  return /^(?:\xff\xfe|\xfe\xff|(?:[ -~\s]\0){4}|(?:\0[ -~\s]){4})/.test(raw)
}

/** Decodes a file's raw chunks as UTF-8, and says so once if they are something else. */
export async function* decodeFile(raw: AsyncIterable<string>, note: (text: string) => void): AsyncGenerator<string> {
  const decoder = new StringDecoder()
  // A file may hold the replacement character itself, so only a strict decoder can tell.
  const strict = new TextDecoder('utf-8', { fatal: true })
  let isSettled: boolean | undefined
  const check = (bytes?: Buffer): void => {
    try {
      if (!isSettled) strict.decode(bytes, { stream: bytes !== undefined })
    } catch {
      isSettled = true
      note(NOT_UTF8)
    }
  }
  for await (const chunk of raw) {
    if (isSettled === undefined && isWideText(chunk)) note(WIDE)
    isSettled ??= isWideText(chunk) || looksBinary(chunk)
    const bytes = Buffer.from(chunk, 'latin1')
    check(bytes)
    yield decoder.write(bytes)
  }
  check()
  yield decoder.end()
}
