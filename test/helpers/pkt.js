/** A line of git's protocol, with its length in front. */
export const pkt = (line) => (Buffer.byteLength(line) + 4).toString(16).padStart(4, '0') + line
