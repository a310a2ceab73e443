"""A model that takes its time: each reply is CHUNKS pieces, INTERVAL_S apart. Prints its base URL."""

import asyncio
import json

CHUNKS, INTERVAL_S = 200, 0.05


def chunk(delta: dict[str, str], finish: str | None = None) -> bytes:
    return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}]})}\n\n".encode()


PIECE, END = chunk({"content": "Twenty more letters. "}), chunk({}, "stop") + b"data: [DONE]\n\n"
HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\ncontent-length: %d\r\n\r\n"


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    await reader.readuntil(b"\r\n\r\n")
    writer.write(HEAD % (len(PIECE) * CHUNKS + len(END)))
    began = asyncio.get_running_loop().time()
    for sent in range(1, CHUNKS + 1):
        await asyncio.sleep(began + sent * INTERVAL_S - asyncio.get_running_loop().time())
        writer.write(PIECE)
    writer.write(END)
    await reader.read()
    writer.close()


async def main() -> None:
    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
