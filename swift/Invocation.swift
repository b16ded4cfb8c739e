import CTalon

/// One call, as an observer sees it. It cannot outlive the closure; the values that it gives are copies, and can.
public struct Invocation: ~Copyable {
    private let call: OpaquePointer

    init(_ call: OpaquePointer) {
        self.call = call
    }

    /// The function's name: `Shop.Till.price(_:)`.
    public var name: String { String(cString: talon_observed_get_name(call)) }

    /// A word that belongs to this call and this observer. It starts as 0, and `after` finds what `before` left in it.
    public var data: UInt64 {
        get { talon_observed_get_data(call).pointee }
        nonmutating set { talon_observed_get_data(call).pointee = newValue }
    }

    /// The receiver of a class's instance method. In a `deinit` it must not outlive the closure.
    public var object: AnyObject? {
        talon_observed_get_object(call).map {
            Unmanaged<AnyObject>.fromOpaque(UnsafeRawPointer($0)).takeUnretainedValue()
        }
    }

    /// Self, of any type. For a static member it is the metatype.
    public var receiver: Any {
        get throws(TalonError) {
            try copyOfValue { talon_observed_get_self(call, $0, $1) }
        }
    }

    /// The label of each argument, or `nil` for `_`. Empty when the signature is not known.
    public var argumentLabels: [String?] {
        (0..<talon_observed_get_argument_count(call)).map { (index: Int) -> String? in
            talon_observed_get_argument_label(call, index).map { String(cString: $0) }
        }
    }

    /// Every argument. In `after`, one that the function consumed is an error.
    public var arguments: [Any] {
        get throws(TalonError) {
            try check { talon_observed_require_signature(call, $0) }
            var values: [Any] = []
            for index: Int in 0..<talon_observed_get_argument_count(call) {
                values.append(try argument(index, as: Any.self))
            }
            return values
        }
    }

    /// The argument at `index`, cast to `type`. In `after`, an `inout` one has its new value.
    public func argument<Value>(_ index: Int, as type: Value.Type = Value.self) throws(TalonError) -> Value {
        try copyOfValue { talon_observed_get_argument(call, index, $0, $1) }
    }

    /// In `after`: what the function returned, cast to `type`, or the error that it threw.
    public func outcome<Value>(as type: Value.Type = Any.self) throws(TalonError) -> Result<Value, any Error> {
        var value: talon_value = talon_value()
        var threw: Bool = false
        try check { talon_observed_get_outcome(call, &value, &threw, $0) }
        return threw ? .failure(try copy(of: value)) : .success(try copy(of: value))
    }

    /// In `after`: what the function returned. `nil` if it threw, or if the value cannot be read.
    public var result: Any? { try? outcome(as: Any.self).get() }

    /// In `after`: what the function threw, if anything.
    public var thrownError: (any Error)? {
        var value: talon_value = talon_value()
        var threw: Bool = false
        guard talon_observed_get_outcome(call, &value, &threw, nil) == TALON_OK, threw else { return nil }
        return try? copy(of: value) as any Error
    }
}

private func copy<Value>(of value: talon_value) throws(TalonError) -> Value {
    let storage: UnsafeMutablePointer<Value> = .allocate(capacity: 1)
    defer { storage.deallocate() }
    try check { talon_value_convert(value, talon_value(type: handle(of: Value.self as Any.Type), data: storage), $0) }
    return storage.move()
}

private func copyOfValue<Value>(
    _ read: (UnsafeMutablePointer<talon_value>, UnsafeMutablePointer<talon_error>) -> talon_status
) throws(TalonError) -> Value {
    var value: talon_value = talon_value()
    try check { read(&value, $0) }
    return try copy(of: value)
}
