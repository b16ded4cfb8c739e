// swift-tools-version: 6.0
import PackageDescription

let package: Package = Package(
    name: "Talon",
    platforms: [.macOS(.v13), .iOS(.v16)],
    products: [
        .library(name: "Talon", targets: ["Talon"]),
        .library(name: "CTalon", targets: ["CTalon"]),
    ],
    targets: [
        .target(
            name: "CTalon",
            path: "lib",
            cSettings: [.headerSearchPath("."), .define("_GNU_SOURCE")]
        ),
        .target(name: "Talon", dependencies: ["CTalon"], path: "swift"),
    ],
    cLanguageStandard: .gnu11
)
