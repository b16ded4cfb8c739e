// Swift frames between a C++ caller and a C++ callback.
@_cdecl("relay") @inline(never) public func relay(_ depth: Int, _ atBottom: @convention(c) () -> Void) -> Int {
    guard depth > 0 else {
        atBottom()
        return 1
    }
    return relay(depth - 1, atBottom) &* 3 % 1000
}
