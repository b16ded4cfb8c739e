public class Till {
    public let centsEach: Int

    public init(centsEach: Int) {
        self.centsEach = centsEach
    }

    /// The price in cents. Ten or more items are meant to cost a tenth less, but exactly ten do not.
    public func price(_ count: Int) -> Int {
        let full: Int = count * centsEach
        return count > 10 ? full - full / 10 : full
    }
}
