// Brings Foundation into a test.
import Foundation

public func now() -> Date { Date() }
