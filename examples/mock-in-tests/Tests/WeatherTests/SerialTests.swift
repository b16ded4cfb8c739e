import Talon
import XCTest

@testable import Weather

// XCTest runs one test at a time, so a hook may take every object.
final class SerialTests: XCTestCase {
    func testEveryStationIsAskedOnce() async throws {
        let mock = try Talon.replace(Freezing.self)
        defer { mock.remove() }
        let asked = expectation(description: "asked")
        asked.expectedFulfillmentCount = 2
        let counter = try Talon.observe("Weather.Station.temperature(in:)", before: { _ in asked.fulfill() })
        defer { counter.remove() }

        let advice = [await Adviser().advice(for: "Oslo"), await Adviser().advice(for: "Rome")]
        XCTAssertEqual(advice, ["Take a coat", "Take a coat"])
        await fulfillment(of: [asked], timeout: 0)
    }
}
