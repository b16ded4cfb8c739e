import CTalon

/// Why Talon refused. Nothing has changed when one is thrown.
public struct TalonError: Error, CustomStringConvertible, Sendable {
    /// What kind of thing went wrong, in the order of `talon_status`.
    public enum Kind: UInt32, Sendable {
        case noMemory = 1
        case argument, notFound, ambiguous, malformed, unsupported, limit, system, mismatch, badHook, deleted
        case unreachable, unpatchable, thrown, escaped
    }

    public let kind: Kind
    /// Names the thing, the cause and the way out.
    public let message: String

    public var description: String { message }
}

/// Runs a call of the C library, and throws what it reports.
func check(_ call: (UnsafeMutablePointer<talon_error>) -> talon_status) throws(TalonError) {
    let error: UnsafeMutablePointer<talon_error> = .allocate(capacity: 1)
    defer { error.deallocate() }
    let status: talon_status = call(error)
    guard let kind: TalonError.Kind = TalonError.Kind(rawValue: status.rawValue) else { return }
    let message: UnsafeRawPointer = UnsafeRawPointer(error) + MemoryLayout<talon_error>.offset(of: \.message)!
    throw TalonError(kind: kind, message: String(cString: message.assumingMemoryBound(to: CChar.self)))
}

/// What C calls a `talon_type` or a `talon_class`.
func handle(of type: Any.Type) -> OpaquePointer {
    unsafeBitCast(type, to: OpaquePointer.self)
}

/// What C calls a `talon_object`. The caller keeps the object alive.
func handle(of object: AnyObject) -> OpaquePointer {
    OpaquePointer(Unmanaged.passUnretained(object).toOpaque())
}
