import CTalon

/// The previous hook, or else the original, of the method that calls this: `super` for platforms where code cannot be
/// written.
///
///     struct Next { let call: (Int) -> Int }
///     override func price(_ count: Int) -> Int { Talon.next(self, as: Next.self).call(count) + 1 }
///
/// - Parameters:
///   - receiver: The hook's `self`.
///   - wrapper: A struct whose one property is a closure of the method's type. A bare function type would not do, since
///     Swift passes that to a generic function in another convention. A setter's value is `__owned`.
/// - Returns: The struct, with its closure bound to `receiver`.
@_transparent  // talon_next() must be called from the hook's own code.
public func next<Wrapper>(_ receiver: AnyObject, as wrapper: Wrapper.Type) -> Wrapper {
    guard let code: UnsafeRawPointer = talon_next() else {
        preconditionFailure("Talon.next was called outside an installed hook")
    }
    // A closure is its code and its context, and a method takes self where a closure takes its context.
    return unsafeBitCast((code, receiver), to: Wrapper.self)
}
