import CTalon

/// What a trace records, besides when each call begins and ends.
public struct TraceOptions: OptionSet, Sendable {
    public let rawValue: UInt8

    public init(rawValue: UInt8) {
        self.rawValue = rawValue
    }

    /// Arguments and results. They can be secrets.
    public static let arguments: TraceOptions = TraceOptions(rawValue: 1 << 0)
    /// Each allocation and free of a class instance.
    public static let objects: TraceOptions = TraceOptions(rawValue: 1 << 1)
    /// Only counts and times, in constant space. It excludes `arguments`.
    public static let totals: TraceOptions = TraceOptions(rawValue: 1 << 2)
    /// Accept patterns that fit nothing yet, because their library is loaded later.
    public static let matchLater: TraceOptions = TraceOptions(rawValue: 1 << 3)
}

/// Starts recording this process's calls into a file that `talon report` reads.
///
/// - Parameters:
///   - path: The file to make or replace. Its owner alone can read it.
///   - match: Patterns of the functions to trace. With none, the program's own Swift code is traced.
///   - skip: Patterns of functions to leave out.
///   - options: What else to record.
///   - maximumSize: The number of bytes at which the recording stops.
/// - Throws: Why it cannot start, such as a pattern that fits nothing, or a recording that is under way.
public func startTrace(
    to path: String, matching match: [String] = [], skipping skip: [String] = [], options: TraceOptions = [],
    maximumSize: UInt64? = nil
) throws(TalonError) {
    let patterns: [UnsafePointer<CChar>] = (match + skip).map(copyForC)
    defer { for pattern: UnsafePointer<CChar> in patterns { pattern.deallocate() } }
    var settings: talon_trace_options = talon_trace_options()
    settings.size = MemoryLayout<talon_trace_options>.size
    settings.match_count = match.count
    settings.skip_count = skip.count
    settings.match_later = options.contains(.matchLater)
    settings.arguments = options.contains(.arguments)
    settings.objects = options.contains(.objects)
    settings.totals = options.contains(.totals)
    settings.max_size = maximumSize.map { max($0, 1) } ?? 0
    try check { (error: UnsafeMutablePointer<talon_error>) -> talon_status in
        patterns.withUnsafeBufferPointer { (list: UnsafeBufferPointer<UnsafePointer<CChar>>) -> talon_status in
            settings.match = list.baseAddress
            settings.skip = list.baseAddress?.advanced(by: match.count)
            return talon_trace_start(path, &settings, error)
        }
    }
}

/// Ends the recording, and takes its hooks out.
public func stopTrace() throws(TalonError) {
    try check { talon_trace_stop($0) }
}

private func copyForC(_ text: String) -> UnsafePointer<CChar> {
    let bytes: UnsafeMutableBufferPointer<CChar> = .allocate(capacity: text.utf8.count + 1)
    _ = bytes.initialize(from: text.utf8CString)
    return UnsafePointer(bytes.baseAddress!)
}
