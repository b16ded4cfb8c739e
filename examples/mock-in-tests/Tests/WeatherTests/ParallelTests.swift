import Talon
import Testing

@testable import Weather

// These run at the same time. Each hook is limited to its test's own object.

@Test(arguments: 0..<20) func aColdCityNeedsACoat(_ run: Int) async throws {
    let adviser = Adviser()
    try await Talon.withReplacement(Freezing.self, on: adviser.station) {
        #expect(await adviser.advice(for: "Oslo") == "Take a coat")
    }
}

@Test(arguments: 0..<20) func aWarmCityDoesNot(_ run: Int) async throws {
    let adviser = Adviser()
    try await Talon.withReplacement(Warm.self, on: adviser.station) {
        #expect(await adviser.advice(for: "Rome") == "No coat")
    }
}

@Test(arguments: 0..<20) func aStationThatIsOfflineIsAskedThreeTimes(_ run: Int) async throws {
    let adviser = Adviser()
    try await confirmation(expectedCount: 3) { asked in
        let counter = try Talon.observe(
            "Weather.Station.temperature(in:)", on: adviser.station, before: { _ in asked() })
        defer { counter.remove() }
        #expect(await adviser.advice(for: "Lima") == "Look outside")
    }
}
