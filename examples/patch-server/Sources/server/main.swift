// Answers `GET /COUNT` with the price of that many items. It listens on the loopback address only.
import Pricing

#if canImport(Darwin)
    import Darwin
    let streamKind: Int32 = SOCK_STREAM
#else
    import Glibc
    let streamKind: Int32 = Int32(SOCK_STREAM.rawValue)
#endif

/// Listens on a free port, and returns the socket and the port.
func listenOnLoopback() -> (socket: Int32, port: UInt16) {
    let listener: Int32 = socket(AF_INET, streamKind, 0)
    var address: sockaddr_in = sockaddr_in()
    address.sin_family = sa_family_t(AF_INET)
    address.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
    var size: socklen_t = socklen_t(MemoryLayout<sockaddr_in>.size)
    let isListening: Bool = withUnsafeMutablePointer(to: &address) {
        $0.withMemoryRebound(to: sockaddr.self, capacity: 1) {
            bind(listener, $0, size) == 0 && listen(listener, SOMAXCONN) == 0 && getsockname(listener, $0, &size) == 0
        }
    }
    guard isListening else {
        perror("cannot listen")
        exit(1)
    }
    return (listener, UInt16(bigEndian: address.sin_port))
}

func response(to request: String, from till: Till) -> String {
    let words: [Substring] = request.split(separator: " ")
    guard words.count > 1, words[0] == "GET", let count: UInt16 = UInt16(words[1].dropFirst()) else {
        return "HTTP/1.0 400 Bad Request\r\n\r\nask for /COUNT\n"
    }
    return "HTTP/1.0 200 OK\r\n\r\n\(till.price(Int(count)))\n"
}

signal(SIGPIPE, SIG_IGN)
let till: Till = Till(centsEach: 250)
let (listener, port): (Int32, UInt16) = listenOnLoopback()
print("127.0.0.1:\(port)")
fflush(nil)

while true {
    let connection: Int32 = accept(listener, nil, nil)
    var bytes: [UInt8] = Array(repeating: 0, count: 4096)
    let length: Int = read(connection, &bytes, bytes.count)
    let reply: String = response(to: String(decoding: bytes.prefix(max(length, 0)), as: UTF8.self), from: till)
    write(connection, reply, reply.utf8.count)
    close(connection)
}
